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
		let me;
		try {
			me = await OnCall.begin(n8n, restart);
			await story(me);
			await me.check();
		} finally {
			going--;
			restartIfAllAsk();
			await me?.end();
		}
	}
	const outcome = (story) => run(story).catch((error) => error);
	return Object.fromEntries(Object.entries(cases).map(([name, story]) => [name, outcome(story)]));
}

const chosen = (cases) =>
	Object.fromEntries(
		Object.entries(cases).filter(([name]) => name.match(process.env.SEMANTIK_REPORT)),
	);

/**
 * Declares a test for each kind of report, in the n8n of `scene`. The first cases take minutes of
 * waiting, so they run beside the tests that the file has before this call. Those must leave n8n running.
 */
function followEveryReport(scene) {
	const groups = [
		['while n8n runs', chosen(WHILE_RUNNING)],
		['over a kill', chosen(OVER_A_KILL), 'SIGKILL'],
		['over a clean stop', chosen(OVER_A_STOP), 'SIGTERM'],
	];
	for (const [when, cases, signal] of groups) {
		if (Object.keys(cases).length === 0) continue;
		let outcomes;
		const start = () => void (outcomes = startAll(scene.n8n, cases, signal));
		if (!signal) beforeAll(start);
		describe(`doing what a report says runs each message once, ${when}`, () => {
			if (signal) beforeAll(start);
			test.each(Object.keys(cases))('%s', async (name) => {
				const error = await outcomes[name];
				if (error) throw error;
			});
		});
	}
}

module.exports = { followEveryReport };
