import { digest } from '../api/digest';
import { ownPath, readObject, writeObject } from '../host/files';
import { stepsByOutput, type Context } from '../host/internals';
import { Problem } from '../host/problem';
import type { Output } from './outputs';

// n8n keeps a wire on the first, second or third output, whatever that is now called. So after a role
// is added, removed or moved, messages would go to a neighbour's steps. The node remembers which
// steps each output fed, and runs nothing if an output has moved and its wires have not.

type Step = { id: string; name: string };
type Wired = Output & { steps: Step[] };
type Memory = { outputs: Wired[]; at: number };

/** A step may be renamed, and the API gives it a new ID, but seldom both at once. */
const has = (steps: Step[], { id, name }: Step): boolean =>
	steps.some((step) => step.id === id || step.name === name);

const listed = (steps: Step[]): string => steps.map(({ name }) => name).join(' and ') || 'nothing';

/** What is wrong with each output that has left its wires behind. */
function slipsOf(before: Wired[], now: Wired[], stepsAt: Step[][]): string[] {
	const isGone = ({ name }: Wired): boolean => !now.some((output) => output.name === name);
	return now.flatMap(({ name, texts, steps }, place) => {
		const earlier =
			before.find((output) => output.name === name) ??
			before.find((output) => texts && output.texts === texts && isGone(output));
		if (!earlier || earlier === before[place]) return [];
		const fed = earlier.steps;
		if (fed.length > 0 && fed.every((step) => has(steps, step))) return [];
		const hasNeighbours = steps.some(
			(step) => has(before[place]?.steps ?? [], step) && !has(fed, step),
		);
		const leftItsOwn =
			steps.length === 0 && fed.some((step) => has(stepsAt[before.indexOf(earlier)] ?? [], step));
		return hasNeighbours || leftItsOwn
			? [`${name} now feeds ${listed(steps)}; it fed ${listed(fed)}`]
			: [];
	});
}

/**
 * Throws if an output has moved without its wires, and else remembers them. A published workflow
 * remembers them in its static data. n8n does not save that in a test, so a test uses a file.
 */
export async function checkWires(context: Context, outputs: Output[]): Promise<void> {
	const stepsAt = stepsByOutput(context).map((all) => all.map(({ id, name }) => ({ id, name })));
	const now = outputs.map((output, place) => ({ ...output, steps: stepsAt[place] ?? [] }));
	const isSame = (memory?: Memory): boolean =>
		JSON.stringify(memory?.outputs) === JSON.stringify(now);
	const staticData = context.getWorkflowStaticData('node');
	const published = staticData.wires as Memory | undefined;
	const isTest = context.getMode() === 'manual';
	if (isSame(published) && !isTest) return;

	const file = ownPath('wires', digest(context.getWorkflow().id, context.getNode().id));
	const tested = await readObject<Memory>(file);
	const latest = (tested?.at ?? 0) > (published?.at ?? 0) ? tested : published;
	const slips = latest && !isSame(published) ? slipsOf(latest.outputs, now, stepsAt) : [];
	if (slips.length > 0) {
		throw new Problem(
			`The roles have moved, and their wires have not: ${slips.join('. ')}`,
			'Wire each of these outputs to what it fed. To send a role elsewhere, do that first, run or publish the workflow, and then change its wire.',
		);
	}
	const memory: Memory = { outputs: now, at: Date.now() };
	if (isTest) writeObject(file, memory);
	else staticData.wires = memory;
}
