const { dot, embed } = require('../standin/embedding');

const TEAMS = [
	['Billing', 'invoice payment', 'invoice\ncharged twice'],
	['Delivery', 'courier shipping', 'parcel\nlost package'],
	['Accounts', 'password login', 'locked out\nemail address'],
	['Returns', 'broken kettle', 'send back\nwarranty'],
	['Sales', 'discount offer', 'price\nbulk order'],
	['Privacy', 'delete data', 'consent\ncookie'],
].map(([name, description, examples]) => ({ name, description, examples }));

/** The trigger's parameters for these roles. */
const byRole = (values, options = {}) => ({ event: 'role', roles: { values }, options });

/** The plain reference: scores each role by its nearest text. Nothing if the message fits none. */
function bestRole(roles, message) {
	const scoreOf = (text) => dot(embed(text, 1024), embed(message, 1024));
	const [best, next] = roles
		.map(({ name, description, examples }) => ({
			name,
			score: Math.max(...[description, ...examples.split('\n')].map(scoreOf)),
		}))
		.filter(({ score }) => score >= 0.2)
		.sort((a, b) => (Math.abs(a.score - b.score) < 1e-6 ? 0 : b.score - a.score));
	return best && { role: best.name, runner_up: next?.name, lead: next && best.score - next.score };
}

module.exports = { bestRole, byRole, TEAMS };
