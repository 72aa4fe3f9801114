import type { IDataObject } from 'n8n-workflow';
import { isObject } from '../../api/json';
import { FORMAT, type Head } from './entries';

/**
 * What the trigger keeps in static data, which is in n8n's database and so lasts where the journal
 * may not. n8n saves the whole of the copy that it loaded, other nodes' data too. So the trigger
 * writes only while it is being started, and at other times has an execution write.
 */
export type Marker = Pick<Head, 'start' | 'revision' | 'lookedBack'> & {
	format: number;
	/** Names the state: the workflow's ID, and the ID that the node had at first. */
	owner: string;
	/** The instance ID of the n8n that wrote the marker. */
	instance?: string;
	/** Nothing is known from the marker of what happened after this time. */
	at: number;
	/** The user was told that there is no journal. */
	warned?: boolean;
	/** After a clean stop: the end of the journal, as JSON. */
	checkpoint?: string;
};

/** Static data goes along when a workflow is copied, or imported into another n8n. Its state does not. */
export interface WorkflowHome {
	workflowId: string;
	instance: string;
}

export const isOfWorkflow = (owner: unknown, workflowId: string): boolean =>
	typeof owner === 'string' && owner.startsWith(`${workflowId}:`);

/** Static data is kept by the node's name, so this also finds the marker of a node whose ID has changed. */
export function readMarker(
	{ marker }: IDataObject,
	{ workflowId, instance }: WorkflowHome,
): Marker | undefined {
	if (!isObject(marker) || !isOfWorkflow(marker.owner, workflowId)) return undefined;
	return (marker.instance ?? instance) === instance ? (marker as Marker) : undefined;
}

/** Whether `a` was written before `b`. */
export const isOlder = (
	a: Pick<Head, 'start' | 'revision'>,
	b: Pick<Head, 'start' | 'revision'>,
): boolean => a.start < b.start || (a.start === b.start && a.revision < b.revision);

/** Call only while the trigger is being started. An edit changes none of the compared fields, so n8n then saves nothing. */
export function writeMarker(staticData: IDataObject, marker: Marker): void {
	const saved = staticData.marker as Marker | undefined;
	const fields = [
		'format',
		'owner',
		'instance',
		'start',
		'lookedBack',
		'warned',
		'checkpoint',
	] as const;
	if (!fields.every((name) => saved?.[name] === marker[name])) staticData.marker = marker;
}

/** Call from an execution. If that was delayed until a later marker had been saved, this writes nothing. */
export function writeFromExecution(staticData: IDataObject, marker: Marker): void {
	const saved = staticData.marker as Marker | undefined;
	if (saved?.format !== FORMAT || saved.owner !== marker.owner || !isOlder(marker, saved))
		staticData.marker = marker;
}
