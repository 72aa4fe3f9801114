import type { ErrorCode } from '../api/errorCodes';
import type { Facts } from '../api/errors';
import { FULL_SEARCH_LIMITS, type Shortfall } from '../api/fullSearch';
import { LIMITS } from '../api/limits';
import { number } from './words';

/** Where an error is shown. Advice may name only what the user has there. */
export type Place = 'action' | 'trigger' | 'credential';

type Advice = string | Record<Place, string>;

const TRY_LATER: Advice = {
	action: 'Nothing is wrong in the workflow. Try again in a few minutes.',
	trigger: 'Nothing is wrong in the workflow. This usually passes in a few minutes.',
	credential: 'Test the credential again in a few minutes.',
};

const slowDown = (more = ''): Advice => ({
	action: `Lower Concurrency in Options, or run fewer workflows at once.${more}`,
	trigger: `Run fewer workflows on this account at once.${more}`,
	credential: `Test the credential again in a moment.${more}`,
});

export const ADVICE_FOR_KEYS =
	'Give each message its own key, or remove the option and the node makes one.';

const CHECK_BASE_URL = 'Check Base URL in the credential, and any proxy between n8n and Semantik.';

const ADVICE: Record<ErrorCode, Advice> = {
	unavailable: TRY_LATER,
	namespace_unavailable: TRY_LATER,
	metering_unavailable: TRY_LATER,
	policy_unavailable: TRY_LATER,
	embedder_unavailable: TRY_LATER,
	index_building: TRY_LATER,
	model_not_ready: TRY_LATER,
	gateway: TRY_LATER,
	internal_error: 'Try again. If it keeps failing, give the request ID to Noetive support.',
	backpressure: slowDown(),
	too_many_requests: slowDown(' Unpublish Semantik triggers that you do not need.'),
	rate_limited: slowDown(' The limit is set in the Noetive dashboard.'),
	quota_exceeded: 'Wait for the daily refill, or raise the quota in the Noetive dashboard.',
	invalid_request:
		'Check that Namespace is the alias of an existing namespace, and check the query if there is one. Semantik also refuses a text that no message could match: use more specific words.',
	invalid_query: 'Correct the SemQL there, or switch Query Mode to Simple.',
	group_refused:
		'All members of a Group must use the same kinds of condition, but for those under But Not. Give this trigger the kinds that the others have, or another Group.',
	wording_refused:
		'Nothing is wrong with Namespace. Remove the conditions But Not and Like This, Unlike That, and leave unwanted messages out with Minimum Score, or with a Classify as the next step.',
	top_refused:
		'A trigger cannot know which messages will be the nearest, so remove TOP from Query.',
	roles_at_cap:
		'Remove a role, unpublish Semantik triggers that you do not need, or ask Noetive to raise the cap.',
	model_not_provisioned: "Copy both from the namespace's page in the Noetive dashboard.",
	unauthorized:
		'It is mistyped or revoked. Put a current key from the Noetive dashboard in the credential.',
	invalid_client:
		"Check Agent ID, Key ID and Private Key in the credential, and that this server's clock is right.",
	not_billable: 'Add a payment method in the Noetive dashboard.',
	spend_cap_reached: 'Raise the cap in the Noetive dashboard.',
	namespace_disabled: 'Enable it in the Noetive dashboard, or choose another Namespace.',
	namespace_out_of_scope: 'Use a key whose scope includes it, or choose another Namespace.',
	insufficient_scope:
		'Give the key the scope for it in the Noetive dashboard, or put a key that has it in the credential.',
	approval_required:
		'Ask an owner of the account to approve it in the Noetive dashboard, and try again.',
	impersonation_not_supported: "Put one of the account's own keys in the credential.",
	unknown_code:
		"Look the code up in Noetive's documentation, or give the request ID to Noetive support.",
	proxy: 'Ask whoever runs this n8n to correct HTTPS_PROXY, HTTP_PROXY or ALL_PROXY.',
	not_found: CHECK_BASE_URL,
	method_not_allowed: CHECK_BASE_URL,
	unexpected_reply: CHECK_BASE_URL,
	idempotency_key_conflict: ADVICE_FOR_KEYS,
	request_too_large: 'Shorten the text or the query.',
	unsupported_media_type:
		'Check that no proxy between n8n and Semantik changes the Content-Type header.',
	network: 'Check Base URL in the credential, and that this server can reach it through any proxy.',
	certificate:
		'Check Base URL in the credential. For a private authority, set NODE_EXTRA_CA_CERTS for n8n.',
	blocked: 'Check Base URL in the credential, or ask whoever runs this n8n to allow the host.',
	redirect: 'Set Base URL in the credential to the final address.',
	not_confirmed: 'If n8n is behind a proxy, make sure that it does not buffer replies.',
	stopped: 'The execution was cancelled, or another item failed.',
};

/** The same advice, for a fault at the other address that a client key has. */
const atTokenUrl = (advice: string): string =>
	advice.includes('Base URL')
		? advice.replace('Base URL', 'Token URL')
		: `${advice} If it lasts, check Token URL in the credential.`;

/** What to do about a failed request, and what support will ask for. */
export function adviceFor(facts: Facts, place: Place): string {
	const { code, replyCode, tries, requestId } = facts;
	const byPlace = ADVICE[code];
	const advice = typeof byPlace === 'string' ? byPlace : byPlace[place];
	return [
		facts.atToken ? atTokenUrl(advice) : advice,
		replyCode && `Code: ${replyCode}.`,
		tries && `Tried ${tries} times.`,
		requestId && `Request ID: ${requestId}`,
	]
		.filter(Boolean)
		.join(' ');
}

/** Why a search that goes past its page is not complete. */
export const SHORTFALLS: Record<Shortfall, string> = {
	tooMany: `Over ${number(FULL_SEARCH_LIMITS.messages)} messages match, or they take over ${number(FULL_SEARCH_LIMITS.searches)} searches to list.`,
	alike: `More messages have the very same text than one search gives (${number(LIMITS.results)}, or ${LIMITS.resultsWithVectors} with Include Vector), and no query tells them apart.`,
	split: `More messages match than one search gives (${number(LIMITS.results)}, or ${LIMITS.resultsWithVectors} with Include Vector), and Semantik did not let this query be split into smaller ones.`,
};
