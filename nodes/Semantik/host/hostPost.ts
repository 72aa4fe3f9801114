import type { ICredentialTestFunctions, IHttpRequestHelper } from 'n8n-workflow';
import { networkError } from '../api/errors';
import type { Headers, Post, Request } from '../api/http';
import { REPLY_TIMEOUT_MS } from '../api/transport';

// Code that n8n runs for a credential is given no egress filter to apply, only an HTTP helper that
// applies it. Each of the two places has a different helper.

type HostReply = { statusCode: number; headers: Headers; body: unknown };

const adapt =
	(send: (request: Request) => Promise<HostReply>): Post =>
	async (request) => {
		// The helper's own error holds the request's headers, so it is not passed on.
		const { statusCode, headers, body } = await send(request).catch((error: Error) => {
			throw networkError(error, request.url.host, false);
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
				timeout: REPLY_TIMEOUT_MS,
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
				timeout: REPLY_TIMEOUT_MS,
				disableFollowRedirect: true,
				ignoreHttpStatusErrors: true,
				returnFullResponse: true,
			}),
	);
