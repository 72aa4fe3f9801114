const { dot, embed } = require('../standin/embedding');
const { barOf } = require('../standin/scoring');

const TEAMS = [
	['Billing', 'invoice payment', 'invoice\ncharged twice'],
	['Delivery', 'courier shipping', 'parcel\nlost package'],
	['Accounts', 'password login', 'locked out\nemail address'],
	['Returns', 'broken kettle', 'send back\nwarranty'],
	['Sales', 'discount offer', 'price\nbulk order'],
	['Privacy', 'delete data', 'consent\ncookie'],
].map(([name, description, examples]) => ({ name, description, examples }));

/** The trigger's parameters for these roles, with an output for each. */
const byRole = (values, options = {}) => ({
	event: 'role',
	outputPerRole: true,
	roles: { values },
	options,
});

/** The plain reference: each role's score by its nearest text, and how far that is above the role's bar. */
const scoresOf = (roles, message) =>
	roles.map(({ name, description, examples }) => {
		const texts = [description, ...examples.split('\n')];
		const score = Math.max(...texts.map((text) => dot(embed(text, 1024), embed(message, 1024))));
		return { name, score, overBar: score - barOf(new Set(texts).size) };
	});

/** Nothing if the message fits no role. */
function bestRole(roles, message) {
	const [best, next] = scoresOf(roles, message)
		.filter(({ overBar }) => overBar >= 0)
		.sort((a, b) => b.score - a.score);
	return best && { role: best.name, runner_up: next?.name, lead: next && best.score - next.score };
}

/** Whether scores that differ by `noise` cannot change which roles fit, nor pass the `margin` of a close call. */
const isClearCut = (roles, message, noise, margin) =>
	scoresOf(roles, message).every(({ overBar }) => Math.abs(overBar) > noise) &&
	!(Math.abs(bestRole(roles, message)?.lead - margin) <= noise);

module.exports = { bestRole, byRole, isClearCut, TEAMS };
