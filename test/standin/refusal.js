const STATUS = {
	unavailable: 503,
	namespace_unavailable: 503,
	metering_unavailable: 503,
	policy_unavailable: 503,
	// The contract does not give these two a status, so they have one that is not otherwise retried.
	embedder_unavailable: 424,
	index_building: 409,
	backpressure: 429,
	too_many_requests: 429,
	rate_limited: 429,
	quota_exceeded: 429,
	internal_error: 500,
	invalid_request: 400,
	model_not_provisioned: 400,
	unauthorized: 401,
	not_billable: 402,
	spend_cap_reached: 402,
	namespace_disabled: 403,
	namespace_out_of_scope: 403,
	insufficient_scope: 403,
	approval_required: 403,
	impersonation_not_supported: 403,
	not_found: 404,
	method_not_allowed: 405,
	idempotency_key_conflict: 409,
	request_too_large: 413,
	unsupported_media_type: 415,
};

const LIMIT = { scope: 'organization', limit: 'requests' };

/** An error reply. `platform` picks the second body shape. */
class Refusal extends Error {
	constructor(code, message, { retryAfterMs, platform, headers } = {}) {
		super(message);
		Object.assign(this, { code, retryAfterMs, platform, headers });
	}

	send(response) {
		const { code, message, retryAfterMs: retry_after_ms } = this;
		const request_id = response.getHeader('x-request-id');
		const body = this.platform
			? { code, error: message, retry_after_ms, ...(STATUS[code] === 429 && LIMIT) }
			: { error: code, message: message || undefined, request_id, retry_after_ms };
		response.writeHead(STATUS[code] ?? 401, {
			'content-type': 'application/json',
			...this.headers,
		});
		response.end(JSON.stringify(body));
	}
}

function check(condition, message, code = 'invalid_request') {
	if (!condition) throw new Refusal(code, message);
}

module.exports = { check, Refusal, STATUS };
