import type { JsonObject } from '../api/json';

/**
 * A line of a list's record. Before 0.6.0 a row's item stood only at the end of its ID, and today's hash of
 * the row was in `byHandHash` if the form had a value such as the execution's ID.
 */
export function recordLineAsToday(line: JsonObject): JsonObject {
	if (!('content' in line) || 'item' in line) return line;
	const { byHandHash, content, ...rest } = line;
	return {
		...rest,
		content: byHandHash ?? content,
		item: Number(String(line.id).split(':').at(-1)),
	};
}
