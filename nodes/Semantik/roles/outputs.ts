import type { ExpressionString, IDataObject, INodeParameters } from 'n8n-workflow';
import { digest } from '../api/digest';
import { looseText } from '../host/looseText';
import { isBlank } from '../host/values';

export const CLOSE_CALL_OUTPUT = 'Close Call';
export const OTHER_OUTPUT = 'Other';

/**
 * Unless the user sets a margin, a call is close if the lead is under this share of what the best score
 * lacks of 1. That holds however a model spreads its scores. docs/accuracy.md has the effect.
 */
const CLOSE_SHARE = 1 / 3;

// The editor evaluates these expressions at each keystroke.
const ROLE_NAMES =
	'($parameter.roles?.values ?? []).map((role, index) => role.name?.trim() || "Role " + (index + 1))';
const AS_OUTPUTS = '.map((displayName) => ({ type: "main", displayName }))';
const ONE_OUTPUT = '$parameter.outputPerRole === false';

/** A form without roles keeps one output, and so its wire. */
export const TRIGGER_OUTPUTS: ExpressionString = `={{ $parameter.event !== "role" || ${ONE_OUTPUT} || !${ROLE_NAMES}.length ? ["main"] : ${ROLE_NAMES}.concat("${CLOSE_CALL_OUTPUT}")${AS_OUTPUTS} }}`;

export const ACTION_OUTPUTS: ExpressionString = `={{ $parameter.operation !== "route" || ${ONE_OUTPUT} ? ["main"] : ["${OTHER_OUTPUT}"].concat(${ROLE_NAMES})${AS_OUTPUTS} }}`;

/** Where an item can be sent: to a role, to Other or to Close Call. With An Output for Each Role, each is an output. */
export interface Destination {
	name: string;
	/** Only for a role: hashes of its texts, by any of which it is known again under a new name. */
	texts?: string[];
}

/** The parameters that the outputs depend on, as they are saved. */
interface Saved {
	roles?: { values?: Array<{ name?: unknown; description?: unknown; examples?: unknown }> };
	options?: { closeCall?: unknown };
}

/** The node in an execution that failed before this switch existed lacks it, and had an output for each role. */
export const hasOutputPerRole = ({ outputPerRole }: INodeParameters): boolean =>
	outputPerRole !== false;

const linesOf = (...fields: unknown[]): string[] =>
	fields
		.flatMap((field) => String(field ?? '').split('\n'))
		.map(looseText)
		.filter(Boolean);

export const roleDestinations = (parameters: INodeParameters): Destination[] =>
	((parameters as Saved).roles?.values ?? []).map(({ name, description, examples }) => ({
		name: String(name).trim(),
		texts: [
			digest(description, examples),
			...linesOf(description, examples).map((line) => digest(line)),
		],
	}));

/** Close Call Margin, if it is set. */
export function marginOf(parameters: INodeParameters): number | undefined {
	const margin = (parameters as Saved).options?.closeCall;
	return isBlank(margin) ? undefined : Number(margin);
}

/** A tie is close even if the margin is 0. A message that fits only one role has no lead, and is not close. */
export function isCloseCall({ score, lead }: IDataObject, margin: number | undefined): boolean {
	if (typeof lead !== 'number') return false;
	return lead === 0 || lead < (margin ?? CLOSE_SHARE * (1 - Number(score)));
}
