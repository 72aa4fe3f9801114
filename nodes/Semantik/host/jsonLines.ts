import { setImmediate as nextTurn } from 'node:timers/promises';
import { parseObject, type JsonObject } from '../api/json';

// The format of a trigger's journal and of a list's record: one JSON object a line.

/** The rest of n8n gets a turn after this much of a file has been parsed. */
const CHARACTERS_A_TURN = 2 ** 18;

export const toLines = (objects: object[]): string =>
	objects.map((each) => `${JSON.stringify(each)}\n`).join('');

/** Gives each line's object to `take`. A line that a kill has torn is skipped. */
export async function parseLines(text: string, take: (line: JsonObject) => void): Promise<void> {
	for (let start = 0, turnEnd = CHARACTERS_A_TURN; start < text.length;) {
		const end = text.indexOf('\n', start) + 1 || text.length;
		const line = parseObject(text.slice(start, end));
		if (line) take(line);
		start = end;
		if (end > turnEnd) turnEnd = await nextTurn(end + CHARACTERS_A_TURN);
	}
}
