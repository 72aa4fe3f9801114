// Routing under faults and edits, against a plain reference that scores each role.
const { seeded } = require('../../support/random');
const { bestRole, byRole, isClearCut, TEAMS } = require('../../support/roles');
const { useScene } = require('../../support/scene');
const { until } = require('../../support/until');
const { link, node } = require('../../support/workflows');

const scene = useScene();
const MARGIN = 0.05;
const WORDS = 'invoice payment parcel courier password kettle price weather late'.split(' ');
const SEEDS = Number(process.env.SEMANTIK_SEEDS ?? 8);

test.each(Array.from({ length: SEEDS }, (_, i) => i + 1))(
	'each message runs once, on the output of the role that fits it best (seed %d)',
	async (seed) => {
		const { below, pick } = seeded(seed);
		const options = {
			closeCall: MARGIN,
			batchSize: pick([1, 5]),
			maxInFlight: 1,
			stallTime: 86_400,
		};
		const scoreNoise = pick([0.0001, 0.001, 0.01]);
		Object.assign(scene.standin.settings, {
			scoreNoise,
			windowStepMs: pick([1, 60_000]),
			repeat: pick([1, 2]),
		});
		let roles = TEAMS.slice(0, 3);
		let [gate, open] = [];
		const [lives, due, texts, cameThrough] = [[], [], new Map(), new Map()];

		async function start(activation) {
			const parameters = { ...byRole(roles, options), onDisconnect: 'recover' };
			// Each output leads to the scene's step through a step of its own name.
			const names = [...roles.map(({ name }) => name), 'Close Call'];
			function change({ nodes, connections }) {
				nodes.push(...names.map((name) => node(name, 'pass', {}, { id: name })));
				connections.Trigger.main = names.map((name) => link({ name }));
				for (const name of names) connections[name] = { main: [link({ name: 'Step' })] };
			}
			function step(items, context) {
				for (const { message_id } of items)
					cameThrough.set(message_id, context.getInputSourceData().previousNode);
				return gate;
			}
			const settings = { like: lives[0], activation, step, change };
			lives.push(
				Object.assign(await scene.skipping(scene.listen(parameters, settings)), { roles }),
			);
		}
		function publish() {
			for (let count = 1 + below(8); count > 0; count--) {
				const text = `${pick(WORDS)} ${pick(WORDS)} ${pick(WORDS)}`;
				const id = scene.standin.publish(text);
				texts.set(id, text);
				if (bestRole(roles, text) && isClearCut(roles, text, scoreNoise)) due.push(id);
			}
		}
		const stream = () =>
			scene.clock.skipUntil(() => scene.standin.streams.find(({ stalled }) => !stalled), 500);
		async function edit(change) {
			await scene.skipping(lives.at(-1).close());
			await until(() => scene.standin.streams.length === 0);
			publish();
			roles = change(roles);
			await start('update');
		}
		const EVENTS = {
			traffic: () => scene.clock.skipSlowly(2000),
			drop: async () => (await stream()).drop(),
			async outage() {
				for (const endpoint of ['subscribe', 'search'])
					scene.standin.fail(endpoint, 'unavailable', { times: below(6) });
				(await stream()).drop();
			},
			lateIndex: () => (scene.standin.settings.indexLagMs = pick([0, 500, 8000])),
			slowWorkflow: () => void (open?.(), (gate = new Promise((resolve) => (open = resolve)))),
			move: () => edit((all) => all.toReversed()),
			add: () =>
				edit((all) => all.toSpliced(below(3), 0, ...TEAMS.slice(all.length, all.length + 1))),
			reword: () =>
				edit(([first, ...rest]) => [
					{ ...first, examples: `${first.examples}\n${pick(WORDS)} late` },
					...rest,
				]),
			async restart() {
				open?.();
				await scene.endProcess();
				publish();
				await start('init');
			},
		};
		await start('activate');
		for (let events = 0; events < 8; events++) {
			await pick(Object.values(EVENTS))();
			publish();
		}
		open?.();
		const ran = () => lives.flatMap((life) => life.ran);
		await scene.pass(100_000);
		// Only an edit asks for a Retry: with a rounded window, or while there is no stream.
		for (const life of lives) {
			for (const report of life.reports) {
				expect(report.description).toMatch(
					/^(Semantik rounds the time|They do not run by themselves)/,
				);
				await scene.skipping(lives.at(-1).retry(report, life));
			}
		}
		await scene.pass(20_000);

		expect([ran(), due.filter((id) => !ran().includes(id))]).toEqual([[...new Set(ran())], []]);
		for (const life of lives) {
			life.items.forEach(({ message_id, content, role, runner_up, lead }) => {
				if (!isClearCut(life.roles, content, scoreNoise, MARGIN)) return;
				const best = bestRole(life.roles, texts.get(message_id));
				const output = best.lead < MARGIN ? 'Close Call' : best.role;
				expect([
					content,
					best.lead < scoreNoise ? best.role : role,
					!!runner_up,
					lead ?? 0,
					cameThrough.get(message_id),
				]).toEqual([
					texts.get(message_id),
					best.role,
					!!best.runner_up,
					expect.closeTo(best.lead ?? 0, 1),
					output,
				]);
			});
		}
	},
);
