import { sentences } from '../host/words';
import type { Destination } from './outputs';

// Compares the outputs and wires of the last run with today's, and says what the user must mend.

export const ONE_OUTPUT = 'the main output';

type Step = { id: string; name: string };
export type Output = Destination & { steps: Step[] };

interface Workflow {
	steps: Step[];
	/** The names of the steps that a step leads to. */
	after(name: string): Set<string>;
}

/** A step may be renamed, and the API gives it a new ID, but seldom both at once. */
const isAmong = (steps: Step[], step: Step): boolean =>
	steps.some(({ id, name }) => id === step.id || name === step.name);

const isRole = ({ texts }: Output): boolean => !!texts;

/** For each output of `now`, the same output in `before`. A role is the same if it has its name or any of its texts. */
function earlierOutputs(before: Output[], now: Output[]): Array<Output | undefined> {
	const earlier = now.map((output) =>
		before.find((old) => old.name === output.name && isRole(old) === isRole(output)),
	);
	now.forEach(({ texts = [] }, place) => {
		earlier[place] ??= before.find(
			(old) => !earlier.includes(old) && old.texts?.some((text) => texts.includes(text)),
		);
	});
	return earlier;
}

/** What the user must do about the wires. Nothing if no wire can have slipped, or all are right. */
export function repairsOf(before: Output[], now: Output[], workflow: Workflow): string | undefined {
	const earlier = earlierOutputs(before, now);
	// Close Call or Error may come and go at the end without moving anything.
	const isUnchanged = (output: Output, place: number): boolean =>
		earlier[place] === before[place] && (!!earlier[place] || !isRole(output));
	if (now.every(isUnchanged)) return undefined;

	// A step that every message reached, as after the one output, is right for any output.
	const wiredRoles = before.filter((old) => isRole(old) && old.steps.length > 0);
	const isForAll = (step: Step): boolean =>
		(before[0].name === ONE_OUTPUT && isAmong(before[0].steps, step)) ||
		(wiredRoles.length > 1 && wiredRoles.every(({ steps }) => isAmong(steps, step)));
	const stillThere = (old: Output | undefined): Step[] =>
		workflow.steps.filter((step) => isAmong(old?.steps ?? [], step));

	function wiresToMend(output: Output, place: number): { wrong: Step[]; missing: Step[] } {
		const fed = stillThere(earlier[place]);
		const added = output.steps.filter((step) => !isAmong(fed, step));
		// An output that had no wire has nothing to keep, but must not take over the wire of its position.
		if (fed.length === 0) {
			const ofPosition = stillThere(before[place]);
			const isTakenOver = ofPosition.every((step) => isAmong(added, step));
			return {
				wrong: isTakenOver ? ofPosition.filter((step) => !isForAll(step)) : [],
				missing: [],
			};
		}
		const ofOthers = added.filter(
			(step) => !isForAll(step) && before.some(({ steps }) => isAmong(steps, step)),
		);
		const ownAdded = added.filter((step) => !ofOthers.includes(step));
		// A step that the user has put into the wire still leads to the one that was fed.
		const isReached = (step: Step): boolean =>
			isAmong(output.steps, step) ||
			ownAdded.some(({ name }) => workflow.after(name).has(step.name));
		const missing = fed.filter((step) => !isReached(step));
		return { wrong: missing.length > 0 ? added : ofOthers, missing };
	}

	const [toDelete, toDraw, toWire]: string[][] = [[], [], []];
	now.forEach((output, place) => {
		const { wrong, missing } = wiresToMend(output, place);
		const wireTo = (step: Step): string => `${output.name} → ${step.name}`;
		toDelete.push(...wrong.map(wireTo));
		toDraw.push(...missing.map(wireTo));
		const needsWire = isRole(output) || output.name === ONE_OUTPUT;
		const left = [...output.steps.filter((step) => !isAmong(wrong, step)), ...missing];
		const hasLostItsStep = wrong.length > 0 && missing.length === 0 && left.every(isForAll);
		if (needsWire && (left.length === 0 || hasLostItsStep)) toWire.push(output.name);
	});
	return (
		sentences(
			toDelete.length > 0 && `Delete these wires: ${toDelete.join('; ')}.`,
			toDraw.length > 0 && `Draw these wires: ${toDraw.join('; ')}.`,
			toWire.length > 0 &&
				`Wire each of these outputs to a step of its own, if only a No Operation: ${toWire.join('; ')}.`,
		) || undefined
	);
}
