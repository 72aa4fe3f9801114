import type {
	ICredentialsDecrypted,
	ICredentialTestFunctions,
	INodeCredentialTestResult,
} from 'n8n-workflow';
import { Client } from '../api/client';
import { systemClock } from '../api/clock';
import { factsOf, SemantikError } from '../api/errors';
import { Pacer } from '../api/pacer';
import { NO_RETRY } from '../api/retry';
import { writeQuery } from '../api/semql';
import { toAccount, type CredentialType } from './account';
import { postThroughRequest } from './hostPost';
import { errorText } from './problem';
import { toTarget } from './target';

/** One search for one result proves key and target. Health and lint pass with any key. */
export async function testCredential(
	this: ICredentialTestFunctions,
	{ type, data = {} }: ICredentialsDecrypted,
): Promise<INodeCredentialTestResult> {
	try {
		const client = new Client({
			account: toAccount(type as CredentialType, data),
			post: postThroughRequest(this),
			pacer: new Pacer(systemClock),
			clock: systemClock,
			signal: new AbortController().signal,
		});
		const any = [{ kind: 'distance', anchor: 'test' } as const];
		const query = writeQuery({ any, all: [], none: [], window: '30s' });
		const { results } = await client.search({ ...toTarget(data), query, limit: 1 }, NO_RETRY);
		// An empty page is `{}`, which any server might answer. Lint's reply is Semantik's alone.
		if (results.length === 0) {
			await client.lint({ query }, NO_RETRY).catch((error: unknown) => {
				if (factsOf(error).status === 200) throw error;
			});
		}
		return { status: 'OK', message: 'Semantik accepted the key, namespace, model and dimensions' };
	} catch (error) {
		// The query is ours and sound, so the namespace is what was refused.
		const message =
			error instanceof SemantikError && error.facts.code === 'invalid_request'
				? `Namespace was not accepted (${error.message}). Copy its alias from the Noetive dashboard.`
				: errorText(error, 'credential');
		return { status: 'Error', message };
	}
}
