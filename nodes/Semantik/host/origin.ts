import type { IExecuteFunctions } from 'n8n-workflow';
import { digest } from '../api/digest';
import { allNodes, type Context } from './internals';

// What a triggered workflow publishes is marked in its metadata, so that its trigger can skip it.

export const ORIGIN = 'n8n_origin';
/** The name of the field Metadata Source. */
export const METADATA_SOURCE = 'metadataMode';

/** Steps that run another workflow or free code, which may publish. */
const CALLS_OUT = /\.(executeWorkflow|toolWorkflow|retrieverWorkflow)$|langchain\.code$/;

/** The mark of this workflow on this n8n. */
export const originOf = (context: Context): string =>
	digest(context.getInstanceId(), context.getWorkflow().id);

// n8n copies an execution's context into its sub-workflows and its Retries, with any field that was
// added to it. That is not documented.
const shared = (context: IExecuteFunctions): { semantikOrigin?: string } =>
	(context.getExecutionContext() ?? {}) as object;

/** For the trigger's first step: all that this execution publishes gets the workflow's mark. */
export function markExecution(context: IExecuteFunctions): void {
	shared(context).semantikOrigin = originOf(context);
}

/** The mark for what this step publishes. Nothing unless a Semantik Trigger has led to it. */
export function originToWrite(context: IExecuteFunctions): string | undefined {
	const { semantikOrigin } = shared(context);
	if (semantikOrigin || context.getMode() !== 'manual') return semantikOrigin;
	// In the editor a step can run on pinned or earlier data, without the trigger's own step.
	const isTriggered = context
		.getParentNodes(context.getNode().name, { connectionType: 'main' })
		.some(({ type }) => type.endsWith('.semantikTrigger'));
	return isTriggered ? originOf(context) : undefined;
}

/** Whether any step of the workflow may publish a message. */
export const canPublish = (context: Context): boolean =>
	allNodes(context).some(({ type, disabled, parameters }) => {
		// n8n gives a node the fields that its form shows, and each operation that stores a message has this one.
		const publishes = /\.semantik(Tool)?$/.test(type) && METADATA_SOURCE in parameters;
		return !disabled && (publishes || CALLS_OUT.test(type));
	});

/** A message's metadata as the user published it. */
export function withoutOrigin(metadata?: Record<string, string>): Record<string, string> {
	const shown = { ...metadata };
	delete shown[ORIGIN];
	return shown;
}
