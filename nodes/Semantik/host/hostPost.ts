import type { ICredentialTestFunctions, IHttpRequestHelper } from 'n8n-workflow';
import { systemClock } from '../api/clock';
import { networkError, timeoutError } from '../api/errors';
import type { Headers, Post, Request } from '../api/http';
import { DEADLINES } from '../api/limits';

// Code that n8n runs for a credential is given no egress filter to apply, only an HTTP helper that
// applies it. Each of the two places has a different helper.

type HostReply = { statusCode: number; headers: Headers; body: unknown };

const adapt =
	(send: (request: Request) => Promise<HostReply>): Post =>
	async (request) => {
		const { host } = request.url;
		const { statusCode, headers, body } = await new Promise<HostReply>((resolve, reject) => {
			// The helper's own timeout does not end a reply that drips.
			const { replyMs } = DEADLINES;
			const cancel = systemClock.after(replyMs, () => reject(timeoutError(host, replyMs, true)));
			// The helper's own error holds the request's headers, so it is not passed on.
			send(request)
				.then(resolve, (error: Error) => reject(networkError(error, host, false)))
				.finally(cancel);
		});
		const text = typeof body === 'string' ? body : JSON.stringify(body ?? '');
		return { status: statusCode, headers, text };
	};

export const postThroughRequest = ({ helpers }: ICredentialTestFunctions): Post =>
	adapt(
		async ({ url, headers, body }) =>
			await helpers.request({
				method: 'POST',
				uri: url.href,
				headers,
				body,
				timeout: DEADLINES.replyMs,
				followRedirect: false,
				simple: false,
				resolveWithFullResponse: true,
			}),
	);

export const postThroughHttpRequest = ({ helpers }: IHttpRequestHelper): Post =>
	adapt(
		async ({ url, headers, body }) =>
			await helpers.httpRequest({
				method: 'POST',
				url: url.href,
				headers,
				body,
				timeout: DEADLINES.replyMs,
				disableFollowRedirect: true,
				ignoreHttpStatusErrors: true,
				returnFullResponse: true,
			}),
	);
