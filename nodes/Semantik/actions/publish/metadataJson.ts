import { isObject, type JsonObject } from '../../api/json';
import { Problem } from '../../host/problem';
import { shown } from '../../host/values';

/** Far more than can be fitted into the limits, and small enough to scan with a pattern. */
const LONGEST_JSON = 1_000_000;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const FIX =
	'Write it as {"name": "value"}, with double quotes, or use an expression that gives an object.';

function parse(text: string, label: string): unknown {
	let reason: string;
	try {
		return JSON.parse(text);
	} catch (error) {
		reason = (error as Error).message;
	}
	// The engine gives either a position or the text around the mistake.
	const located = reason.replace(/ (?:in JSON )?at position (\d+).*/s, (_, position: string) => {
		const lines = text.slice(0, Number(position)).split('\n');
		return ` at line ${lines.length}, column ${lines.at(-1)!.length + 1}`;
	});
	throw new Problem(`${label} is not a JSON object: ${located}`, FIX);
}

/** A number that JavaScript would write otherwise, such as 1.50 or an ID of 19 digits, is kept as text. */
export function toMetadataObject(value: unknown, label: string): JsonObject {
	let object = value;
	if (typeof value === 'string') {
		if (value.length > LONGEST_JSON) {
			throw new Problem(
				`${label} is ${value.length} characters; the limit is ${LONGEST_JSON}`,
				'Metadata is for short labels. Move long values into Text.',
			);
		}
		const changes = (token: string): boolean => String(Number(token)) !== token;
		const text = value.replace(/^\uFEFF/, '').trimEnd();
		object =
			isObject(parse(text, label)) &&
			JSON.parse(
				text.replace(STRING_OR_NUMBER, (token) =>
					token[0] !== '"' && changes(token) ? `"${token}"` : token,
				),
			);
	}
	if (isObject(object)) return object;
	throw new Problem(`${label} is not a JSON object: ${shown(value)}`, FIX);
}
