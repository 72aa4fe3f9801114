const { OVER_A_KILL, OVER_A_STOP, WHILE_RUNNING } = require('./cases');
const { OnCall } = require('./onCall');

/** Starts `cases` side by side. n8n is restarted by `signal` once all that are still going have asked. */
function startAll(n8n, cases, signal) {
	const whileDown = [];
	let going = Object.keys(cases).length;
	let restartNow;
	const restarted = new Promise((resolve) => (restartNow = resolve)).then(() =>
		n8n.restart(() => whileDown.forEach((work) => work?.()), signal),
	);
	const restartIfAllAsk = () => whileDown.length > 0 && whileDown.length >= going && restartNow();
	const restart = (work) => (whileDown.push(work), restartIfAllAsk(), restarted);
	async function run(story) {
		const me = await OnCall.begin(n8n, restart);
		try {
			await story(me);
			await me.check();
		} finally {
			going--;
			restartIfAllAsk();
			await me.end();
		}
	}
	const outcome = (story) => run(story).catch((error) => error);
	return Object.fromEntries(Object.entries(cases).map(([name, story]) => [name, outcome(story)]));
}

/** Declares a test for each kind of report, in the n8n of `scene`. */
function followEveryReport(scene) {
	describe.each([
		['while n8n runs', WHILE_RUNNING],
		['over a kill', OVER_A_KILL, 'SIGKILL'],
		['over a clean stop', OVER_A_STOP, 'SIGTERM'],
	])('doing what a report says runs each message once, %s', (_, cases, signal) => {
		const chosen = Object.entries(cases).filter(([name]) =>
			name.match(process.env.SEMANTIK_REPORT),
		);
		if (chosen.length === 0) return;
		let outcomes;
		beforeAll(() => void (outcomes = startAll(scene.n8n, Object.fromEntries(chosen), signal)));
		afterAll(() => Promise.all(Object.values(outcomes)));
		test.each(chosen.map(([name]) => name))('%s', async (name) => {
			const error = await outcomes[name];
			if (error) throw error;
		});
	});
}

module.exports = { followEveryReport };
