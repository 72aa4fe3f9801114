// The cap on requests a second. The contract does not say how it refills, so there are two ways.
const { Refusal } = require('./refusal');

class RateLimit {
	allowance = { left: Infinity, at: 0 };

	constructor(settings) {
		this.settings = settings;
	}

	check() {
		const { rateLimit, rateLimiter, now } = this.settings;
		if (!rateLimit) return;
		const time = rateLimiter === 'window' ? now() - (now() % 1000) : now();
		const left = Math.min(
			rateLimit,
			this.allowance.left + ((time - this.allowance.at) * rateLimit) / 1000,
		);
		this.allowance = { left: left < 1 ? left : left - 1, at: time };
		if (left >= 1) return;
		const waitMs = rateLimiter === 'window' ? time + 1000 - now() : ((1 - left) * 1000) / rateLimit;
		throw new Refusal('rate_limited', 'too fast', {
			retryAfterMs: Math.ceil(waitMs),
			platform: true,
		});
	}
}

module.exports = { RateLimit };
