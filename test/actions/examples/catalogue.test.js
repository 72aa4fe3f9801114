// The catalogue stays equal to what votes: under a late index, across kills, and after years of corrections.
const { seeded, seeds } = require('../../support/random');
const { useScene } = require('../../support/scene');
const { TABLE, teaching } = require('../../support/teaching');
const { until } = require('../../support/until');

const scene = useScene();
const { begin, teach, forget, classify, labelsOf, listed } = teaching(scene);
const FRUIT = ['apple', 'pear', 'plum', 'fig', 'lime', 'kiwi'];

test.each(seeds(3))(
	'teaching, correcting, forgetting and replacing end with Get Many and Classify equal to a plain map (seed %d)',
	async (seed) => {
		const { pick, below } = seeded(seed);
		Object.assign(scene.standin.settings, { indexLagMs: 8000, indexDisorder: 0.9 });
		const fixed = TABLE.concat(TABLE.map(([text, label]) => [`${text} again`, label]));
		let map = new Map(fixed);
		const runs = [begin('teach', fixed)];
		for (let step = 0; step < 14; step++) {
			// Each begins while the earlier ones are not yet searchable.
			await scene.pass(1000 + below(4000), 200);
			const rows = FRUIT.filter(() => below(3) === 0).map((text) => [text, pick(['A', 'B', 'C'])]);
			const kind = rows.length === 0 ? 'replace' : pick(['teach', 'teach', 'forget', 'replace']);
			if (below(4) === 0) scene.standin.loseReply('publish');
			if (kind === 'replace') map = new Map(fixed);
			for (const [text, label] of rows) {
				if (kind === 'forget') map.delete(text);
				else map.set(text, label);
			}
			runs.push(
				kind === 'replace' ? begin('teach', [...map], { wholeSet: true }) : begin(kind, rows),
			);
		}
		const results = await scene.skipping(Promise.all(runs), 500);
		expect([
			results.flatMap(({ error }) => error?.message ?? []),
			await listed(),
			await labelsOf(FRUIT),
		]).toEqual([[], Object.fromEntries(map), FRUIT.map((text) => map.get(text) ?? null)]);
	},
);

describe.each(['kept', 'new'])('after a kill, with a folder that is %s', (folder) => {
	test.each([0, 1, 3, 5])(
		'at request %d, the next Teach leaves nothing that votes and is not listed',
		async (count) => {
			await teach(TABLE);
			let isCut = false;
			scene.standin.intercept('publish', (_, serve) => serve(), count);
			scene.standin.intercept('publish', () => (isCut = true));
			const rows = FRUIT.slice(0, 4).map((text) => [text, 'Fruit']);
			void begin('teach', rows, { options: { concurrency: 1 } });
			await until(() => isCut);
			await scene.endProcess({ kill: true, folder });
			await scene.pass(1000);
			await teach([['kettle', 'Legal']]);
			const [all, labels] = [await listed(), await labelsOf(FRUIT)];
			expect(labels).toEqual(FRUIT.map((text) => all[text] ?? null));
			expect(all.apple).toBe(count > 0 || folder === 'kept' ? 'Fruit' : undefined);
		},
	);
});

test('a set of several volumes is listed whole', async () => {
	const long = (i) => `w${i} ${'lorem '.repeat(650)}`.trim();
	const rows = Array.from({ length: 600 }, (_, i) => [long(i), `T${i % 3}`]);
	await teach(rows);
	const volumes = new Set(scene.standin.messages.flatMap(({ metadata }) => metadata.volume ?? []));
	expect([volumes.size, await listed()]).toEqual([3, Object.fromEntries(rows)]);
});

test('after more single corrections than a volume holds, all still works, and entries crowd no ticket out', async () => {
	Object.assign(scene.standin.settings, { indexLagMs: 0, commonPart: 1, keepBodies: false });
	scene.process.require('./actions/examples/catalogue/volumes').FULL_VOLUME.entries = 110;
	await teach(TABLE);
	for (let i = 0; i < 70; i++) await begin('teach', [[`w${i % 35}`, i < 35 ? 'A' : 'B']]);
	await forget(['w0']);
	const all = await listed();
	expect([Object.keys(all).length, all.w0, all.w34]).toEqual([38, undefined, 'B']);
	scene.standin.log.length = 0;
	expect([await labelsOf(['my parcel is very late', 'weather']), scene.standin.log.length]).toEqual(
		[['Delivery', null], 2],
	);
});

test("a text whose own versions fill the largest page has the catalogue's label", async () => {
	await teach(TABLE);
	const { text, metadata } = scene.standin.messages.find((each) => each.text === TABLE[0][0]);
	for (let i = 0; i < 1100; i++) scene.standin.seed(text, { namespace: 'examples', metadata });
	scene.standin.settings.scoreNoise = 0;
	await teach([[text, 'Legal']]);
	expect((await classify([text])).output).toMatchObject([{ label: 'Legal' }]);
});
