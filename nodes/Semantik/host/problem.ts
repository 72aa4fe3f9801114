import { SemantikError, type Facts } from '../api/errors';
import { isObject } from '../api/json';
import { adviceFor, type Place } from './advice';

/** `message` is the cause and `description` what to do, for someone who never read the API. */
export class Problem extends Error {
	constructor(
		cause: string,
		readonly description: string,
		/** Of the request that failed, if one did. */
		readonly request?: Facts,
		/** Of an error that n8n raised, such as an expression's. The editor explains it from this. */
		readonly context?: object,
	) {
		super(cause);
	}

	/** A trigger that outlives an update of the package meets the class of another copy of this module. */
	static [Symbol.hasInstance](value: unknown): boolean {
		return value instanceof Error && value.constructor.name === Problem.name;
	}
}

/** Any error in the words for `place`, with `remarks` after its advice. */
export function explain(error: unknown, place: Place, ...remarks: string[]): Problem {
	const withRemarks = (advice: unknown): string => [advice, ...remarks].filter(Boolean).join(' ');
	if (error instanceof SemantikError) {
		return new Problem(error.message, withRemarks(adviceFor(error.facts, place)), error.facts);
	}
	// What n8n has stored of an error is a plain object.
	if (!isObject(error)) return new Problem(String(error), withRemarks(''));
	const { description, context } = error as Partial<Problem>;
	const request = error instanceof Problem ? error.request : undefined;
	return new Problem(String(error.message), withRemarks(description), request, context);
}

/** For places that show only an error's message. */
export function inOneMessage({ message, description, request, context }: Problem): Problem {
	const whole = description ? `${message.replace(/\.$/, '')}. ${description}` : message;
	return new Problem(whole, '', request, context);
}

export const errorText = (error: unknown, place: Place, ...remarks: string[]): string =>
	inOneMessage(explain(error, place, ...remarks)).message;
