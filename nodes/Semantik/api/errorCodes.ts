/**
 * `yes`: the same request may pass in a moment. `later`: not worth repeating for a request, but a
 * trigger that is reopening keeps trying. `no`: only the user can mend it.
 */
export type Retry = 'yes' | 'later' | 'no';

export interface Explanation {
	retry: Retry;
	cause: string;
	fix: string;
}

const TRY_LATER = 'Nothing is wrong in the workflow. Run it again in a few minutes.';
const SLOW_DOWN = 'Lower Concurrency in Options, or run fewer workflows at once.';
const CHECK_BASE_URL = 'Check Base URL in the credential, and any proxy between n8n and Semantik.';

/** Every code of the service and of its token endpoint. */
export const ERROR_CODES = {
	unavailable: { retry: 'yes', cause: 'Semantik is unavailable', fix: TRY_LATER },
	namespace_unavailable: { retry: 'yes', cause: 'The namespace is unavailable', fix: TRY_LATER },
	metering_unavailable: {
		retry: 'yes',
		cause: "Semantik's usage metering is unavailable",
		fix: TRY_LATER,
	},
	policy_unavailable: {
		retry: 'yes',
		cause: "Semantik cannot check the account's permissions",
		fix: TRY_LATER,
	},
	internal_error: {
		retry: 'yes',
		cause: 'Semantik had an internal error',
		fix: 'Run the workflow again. If it keeps failing, give the request ID to Noetive support.',
	},
	backpressure: { retry: 'yes', cause: 'Semantik is overloaded', fix: SLOW_DOWN },
	too_many_requests: {
		retry: 'yes',
		cause: 'The account has too many open requests or subscriptions',
		fix: `${SLOW_DOWN} Unpublish Semantik triggers that you do not need.`,
	},
	rate_limited: {
		retry: 'yes',
		cause: 'The account is over its limit of requests a second',
		fix: `${SLOW_DOWN} The limit is set in the Noetive dashboard.`,
	},
	quota_exceeded: {
		retry: 'no',
		cause: 'The account has used its requests for today',
		fix: 'Wait for the daily refill, or raise the quota in the Noetive dashboard.',
	},
	invalid_request: {
		retry: 'no',
		cause: 'Semantik refused the request',
		fix: 'Check that Namespace is the alias of an existing namespace, and check the query if there is one.',
	},
	model_not_provisioned: {
		retry: 'no',
		cause: 'Model or Dimensions is not what the namespace was set up with',
		fix: "Copy both from the namespace's page in the Noetive dashboard.",
	},
	unauthorized: {
		retry: 'no',
		cause: 'Semantik did not accept the key',
		fix: 'It is mistyped or revoked. Put a current key from the Noetive dashboard in the credential.',
	},
	invalid_client: {
		retry: 'no',
		cause: 'Noetive did not accept the client key',
		fix: "Check Agent ID, Key ID and Private Key in the credential, and that this server's clock is right.",
	},
	not_billable: {
		retry: 'no',
		cause: 'The account cannot be billed',
		fix: 'Add a payment method in the Noetive dashboard.',
	},
	spend_cap_reached: {
		retry: 'no',
		cause: 'The account has reached its spending cap',
		fix: 'Raise the cap in the Noetive dashboard.',
	},
	namespace_disabled: {
		retry: 'no',
		cause: 'The namespace is disabled',
		fix: 'Enable it in the Noetive dashboard, or choose another Namespace.',
	},
	namespace_out_of_scope: {
		retry: 'no',
		cause: 'The key may not use this namespace',
		fix: 'Use a key whose scope includes it, or choose another Namespace.',
	},
	not_found: {
		retry: 'no',
		cause: 'There is no Semantik API at this address',
		fix: CHECK_BASE_URL,
	},
	method_not_allowed: {
		retry: 'no',
		cause: 'The server does not take POST requests at this address',
		fix: CHECK_BASE_URL,
	},
	idempotency_key_conflict: {
		retry: 'no',
		cause: 'Idempotency Key was used for a different message in the last 5 minutes',
		fix: 'Give each message its own key, or remove the option and the node makes one.',
	},
	request_too_large: {
		retry: 'no',
		cause: 'The request is too large for Semantik',
		fix: 'Shorten the text or the query.',
	},
	unsupported_media_type: {
		retry: 'no',
		cause: 'Semantik did not receive the request as JSON',
		fix: 'Check that no proxy between n8n and Semantik changes the Content-Type header.',
	},
} as const satisfies Record<string, Explanation>;

/** For a reply with no code that we know: a proxy's page, or a code newer than this package. */
export function explainStatus(status: number, hasCode: boolean): Explanation {
	if (status >= 500 || status === 408 || status === 429) {
		return { retry: 'yes', cause: `Semantik or a proxy answered ${status}`, fix: TRY_LATER };
	}
	if (status >= 300 && status < 400) {
		return {
			retry: 'later',
			cause: 'The server answered with a redirect, which is never followed with the key',
			fix: 'Set Base URL in the credential to the final address.',
		};
	}
	return {
		retry: hasCode ? 'no' : 'later',
		cause: `The server's answer (${status}) is not one that Semantik gives`,
		fix: CHECK_BASE_URL,
	};
}
