import { digest } from '../api/digest';
import { ownPath, readObject, writeObject } from '../host/files';
import {
	allNodes,
	nodeNow,
	staticDataOfAllNodes,
	stepsByOutput,
	type Context,
} from '../host/internals';
import { Problem } from '../host/problem';
import { sentences } from '../host/words';
import { hasOutputPerRole, type Destination } from './outputs';

// n8n keeps a wire on the first, second or third output, whatever that is now called. So after a role
// is added, removed or moved, messages would go to a neighbour's steps. The node remembers which steps
// each output fed. When the list of outputs has changed, it runs nothing until each feeds the same again.

const ONE_OUTPUT = 'the main output';
const ERROR_OUTPUT = 'Error';

type Step = { id: string; name: string };
type Output = Destination & { steps: Step[] };
/** A later release must still read this. 0.4.0 kept no `nodeId`, and no error output. */
type Memory = { outputs: Output[]; at: number; nodeId?: string };

/** A step may be renamed, and the API gives it a new ID, but seldom both at once. */
const isSameStep = (a: Step, b: Step): boolean => a.id === b.id || a.name === b.name;

const without = (steps: Step[], others: Step[]): Step[] =>
	steps.filter((step) => !others.some((other) => isSameStep(step, other)));

/** For each output of `now`, the same output in `before`. A role with a new name is known by its texts. */
function earlierOutputs(before: Output[], now: Output[]): Array<Output | undefined> {
	const hasName = (a: Output) => (b: Output) => a.name === b.name && !a.texts === !b.texts;
	const gone = before.filter((output) => !now.some(hasName(output)));
	return now.map(
		(output) =>
			before.find(hasName(output)) ?? gone.find(({ texts }) => texts && texts === output.texts),
	);
}

/** What the user must do about the wires. Nothing if the list of outputs is unchanged, or all wires are right. */
function repairsOf(before: Output[], now: Output[], allSteps: Step[]): string | undefined {
	const earlier = earlierOutputs(before, now);
	if (before.length === now.length && earlier.every((output, place) => output === before[place]))
		return undefined;
	const wires = { toDelete: [] as string[], toDraw: [] as string[] };
	now.forEach(({ name, steps }, place) => {
		const fed = earlier[place]?.steps;
		// An output that existed feeds what it fed. A new one may feed anything but what its position fed.
		const wanted = fed
			? allSteps.filter((step) => fed.some((other) => isSameStep(step, other)))
			: without(steps, before[place]?.steps ?? []);
		const wireTo = (step: Step): string => `${name} → ${step.name}`;
		wires.toDelete.push(...without(steps, wanted).map(wireTo));
		wires.toDraw.push(...without(wanted, steps).map(wireTo));
	});
	if (wires.toDelete.length + wires.toDraw.length === 0) return undefined;
	const added = now.filter((_, place) => !earlier[place]).map(({ name }) => name);
	return sentences(
		wires.toDelete.length > 0 && `Delete these wires: ${wires.toDelete.join('; ')}.`,
		wires.toDraw.length > 0 && `Draw these wires: ${wires.toDraw.join('; ')}.`,
		added.length > 0 && `Give each new output a step of its own: ${added.join('; ')}.`,
	);
}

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
	const repairs = latest && !isAsPublished && repairsOf(latest.outputs, now, allNodes(context));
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
