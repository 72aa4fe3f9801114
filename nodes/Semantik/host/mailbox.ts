import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { digest } from '../api/digest';
import { namesIn, ownPath, readObject, remove, writeObject } from './files';

// In queue mode a Retry runs on a worker, and n8n gives a worker no way to reach a trigger. Where the
// two share the nodes' folder, a question goes there as a file, and so does its answer.

/** The one who is asked looks every second, so after this long nobody is there. */
const TAKEN_WITHIN_MS = 10_000;
const ANSWERED_WITHIN_MS = 150_000;
const LOOK_EVERY_MS = 200;

const boxOf = (owner: string): string => ownPath('mail', digest(owner));

/** Leaves a question for `owner`. Nothing if the folder cannot be written. */
export function post(owner: string, question: object): string | undefined {
	const name = join(boxOf(owner), randomUUID());
	return writeObject(`${name}.question`, question) ? name : undefined;
}

/** Nothing if nobody answers. */
export async function ask<T>(owner: string, question: object): Promise<T | undefined> {
	const name = post(owner, question);
	for (let waitedMs = 0; name && waitedMs < ANSWERED_WITHIN_MS; waitedMs += LOOK_EVERY_MS) {
		await delay(LOOK_EVERY_MS);
		const answer = await readObject<T>(`${name}.answer`);
		if (answer) {
			remove(`${name}.answer`);
			return answer;
		}
		if (waitedMs >= TAKEN_WITHIN_MS && remove(`${name}.question`)) break;
	}
	return undefined;
}

/** Takes the questions that wait for `owner`, and starts to answer each. */
export async function answerAll<T>(
	owner: string,
	answer: (question: T) => Promise<object | undefined>,
): Promise<void> {
	for (const name of await namesIn(boxOf(owner))) {
		const file = join(boxOf(owner), name);
		const question = name.endsWith('.question') && (await readObject<T>(file));
		if (!question || !remove(file)) continue;
		void answer(question).then(
			(result) => result && writeObject(file.replace(/question$/, 'answer'), result),
		);
	}
}
