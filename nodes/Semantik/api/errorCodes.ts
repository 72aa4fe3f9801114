/**
 * `yes`: the same request may pass in a moment. `later`: not worth repeating for a request, but a
 * stream that is reopening keeps trying. `no`: only the user can mend it.
 */
export type Retryable = 'yes' | 'later' | 'no';

/** Every code of the service and of its token endpoint. */
export const SERVICE_CODES = {
	unavailable: { retry: 'yes', cause: 'Semantik is unavailable' },
	namespace_unavailable: { retry: 'yes', cause: 'The namespace is unavailable' },
	metering_unavailable: { retry: 'yes', cause: "Semantik's usage metering is unavailable" },
	policy_unavailable: { retry: 'yes', cause: "Semantik cannot check the account's permissions" },
	embedder_unavailable: { retry: 'yes', cause: "Semantik's embedding model is unavailable" },
	index_building: { retry: 'yes', cause: "The namespace's index is being built" },
	internal_error: { retry: 'yes', cause: 'Semantik had an internal error' },
	backpressure: { retry: 'yes', cause: 'Semantik is overloaded' },
	too_many_requests: {
		retry: 'yes',
		cause: 'The account has too many open requests or subscriptions',
	},
	rate_limited: { retry: 'yes', cause: 'The account is over a rate limit' },
	quota_exceeded: { retry: 'later', cause: 'The account has used up its quota for today' },
	invalid_request: { retry: 'no', cause: 'Semantik refused the request' },
	model_not_provisioned: {
		retry: 'no',
		cause: 'Model or Dimensions is not what the namespace was set up with',
	},
	unauthorized: { retry: 'no', cause: 'Semantik did not accept the key' },
	invalid_client: { retry: 'no', cause: 'Noetive did not accept the client key' },
	not_billable: { retry: 'no', cause: 'The account cannot be billed' },
	spend_cap_reached: { retry: 'no', cause: 'The account has reached its spending cap' },
	namespace_disabled: { retry: 'no', cause: 'The namespace is disabled' },
	namespace_out_of_scope: { retry: 'no', cause: 'The key may not use this namespace' },
	insufficient_scope: { retry: 'no', cause: 'The key may not do this' },
	approval_required: { retry: 'no', cause: 'A person must approve this request first' },
	impersonation_not_supported: {
		retry: 'no',
		cause: 'Semantik does not take a key that acts for someone else',
	},
	not_found: { retry: 'no', cause: 'There is no Semantik API at this address' },
	method_not_allowed: {
		retry: 'no',
		cause: 'The server does not take POST requests at this address',
	},
	idempotency_key_conflict: {
		retry: 'no',
		cause: 'Idempotency Key was used for a different message in the last 5 minutes',
	},
	request_too_large: { retry: 'no', cause: 'The request is too large for Semantik' },
	unsupported_media_type: { retry: 'no', cause: 'Semantik did not receive the request as JSON' },
} as const satisfies Record<string, { retry: Retryable; cause: string }>;

/** Failures that this client tells apart by itself. */
type ClientCode =
	| 'network'
	| 'certificate'
	| 'blocked'
	| 'proxy'
	| 'model_not_ready'
	| 'unknown_code'
	| 'gateway'
	| 'redirect'
	| 'unexpected_reply'
	| 'not_confirmed'
	| 'invalid_query'
	| 'group_refused'
	| 'top_refused'
	| 'wording_refused'
	| 'roles_at_cap'
	| 'stopped';

export type ErrorCode = keyof typeof SERVICE_CODES | ClientCode;

export interface Cause {
	code: ErrorCode;
	retry: Retryable;
	cause: string;
}

/** `code` is the one in the reply's body. A proxy's page has none. */
export function causeOf(status: number, code: string | undefined, hinted: boolean): Cause {
	if (code === 'model_not_provisioned' && hinted) {
		return {
			code: 'model_not_ready',
			retry: 'yes',
			cause: "The namespace's model is not ready yet",
		};
	}
	if (code && Object.hasOwn(SERVICE_CODES, code)) {
		const known = code as keyof typeof SERVICE_CODES;
		return { code: known, ...SERVICE_CODES[known] };
	}
	if (status >= 500 || status === 408 || status === 429) {
		return { code: 'gateway', retry: 'yes', cause: `Semantik or a proxy answered ${status}` };
	}
	if (status >= 300 && status < 400) {
		const cause = 'The server answered with a redirect, which is never followed with the key';
		return { code: 'redirect', retry: 'later', cause };
	}
	if (status >= 400 && /^[a-z][a-z\d_]*$/.test(code ?? '')) {
		const cause = 'Semantik refused the request for a reason that is newer than this package';
		return { code: 'unknown_code', retry: 'no', cause };
	}
	const cause = `The server's answer (${status}) is not one that Semantik gives`;
	return { code: 'unexpected_reply', retry: code ? 'no' : 'later', cause };
}
