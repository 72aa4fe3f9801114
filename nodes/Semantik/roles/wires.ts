import { digest } from '../api/digest';
import { ownPath, readObject, writeObject } from '../host/files';
import {
	allNodes,
	isOnNewEngine,
	nodeNow,
	staticDataOfAllNodes,
	stepsAfter,
	stepsByOutput,
	type Context,
} from '../host/internals';
import { Problem } from '../host/problem';
import { sentences } from '../host/words';
import { wiresAsToday } from '../saved/wires';
import { hasOutputPerRole, type Destination } from './outputs';
import { ONE_OUTPUT, repairsOf, type Output } from './repairs';

// n8n keeps a wire on the first, second or third output, whatever that is now called. So after a role
// is added, removed or moved, messages would go to a neighbour's steps. The node remembers which steps
// each output fed. When the outputs have changed, it runs nothing until each feeds the same again.

const ERROR_OUTPUT = 'Error';

/** A later release must still read this. */
type Memory = { outputs: Output[]; at: number; nodeId?: string };

/** n8n keeps static data by a node's name. So after a rename, the memory is under the old name. */
function publishedMemory(context: Context, nodeId: string): Memory | undefined {
	const [byId] = staticDataOfAllNodes(context)
		.map(({ wires }) => wires as Memory | undefined)
		.filter((memory) => memory?.nodeId === nodeId)
		.sort((a, b) => b!.at - a!.at);
	// A workflow that is saved through the API may get new IDs.
	const byName = context.getWorkflowStaticData('node').wires as Memory | undefined;
	return byId ?? (allNodes(context).some(({ id }) => id === byName?.nodeId) ? undefined : byName);
}

/**
 * Throws if the outputs have changed without their wires, and else remembers them. `then` says what to
 * do after the repair. A published workflow remembers in its static data. n8n does not save static data
 * in a test, so a test uses a file.
 */
export async function checkWires(
	context: Context,
	destinations: Destination[],
	then: string,
): Promise<void> {
	const { id: nodeId, parameters, onError } = nodeNow(context);
	if (isOnNewEngine(context)) {
		if (!hasOutputPerRole(parameters)) return;
		throw new Problem(
			"An Output for Each Role cannot be used on n8n's new engine, where the node cannot check its wires",
			'Turn it off, and add a Switch with a rule for each "route". Or remove the setting engineType: "v2" from this workflow.',
		);
	}
	const stepsAt = stepsByOutput(context);
	const now = [
		...(hasOutputPerRole(parameters) ? destinations : [{ name: ONE_OUTPUT }]),
		...(onError === 'continueErrorOutput' ? [{ name: ERROR_OUTPUT }] : []),
	].map((output, place) => ({
		...output,
		steps: (stepsAt[place] ?? []).map(({ id, name }) => ({ id, name })),
	}));
	const published = publishedMemory(context, nodeId);
	const isAsPublished = JSON.stringify(published?.outputs) === JSON.stringify(now);
	const isTest = context.getMode() === 'manual';
	if (isAsPublished && !isTest && published?.nodeId === nodeId) return;

	const file = ownPath('wires', digest(context.getWorkflow().id, nodeId));
	const tested = await readObject<Memory>(file);
	const latest = (tested?.at ?? 0) > (published?.at ?? 0) ? tested : published;
	const workflow = { steps: allNodes(context), after: (name: string) => stepsAfter(context, name) };
	const repairs =
		latest && !isAsPublished && repairsOf(wiresAsToday(latest.outputs), now, workflow);
	if (repairs) {
		throw new Problem(
			'Nothing ran, because the outputs have changed and their wires have not',
			sentences(repairs, then, 'To wire an output otherwise, do so after the next run.'),
		);
	}
	const memory: Memory = { outputs: now, at: Date.now(), nodeId };
	if (isTest) writeObject(file, memory);
	else context.getWorkflowStaticData('node').wires = memory;
}
