const { SemantikTrigger } = require('../../dist/nodes/Semantik/SemantikTrigger.node');
const { TINY } = require('../standin');
const { useScene } = require('../support/scene');
const { until } = require('../support/until');

const scene = useScene();
const built = (about, values = [], options = {}) => ({ about, conditions: { values }, options });
const topic = (rule, text) => ({ rule, topic: text });

/** But Not "b", beside the topics `a`. */
const notB = (a) =>
	`NOT (CONTRAST(ATTRACT ["${a} b"], REPEL ["${a}"]) AND NOT CONTRAST(ATTRACT ["${a}"], REPEL ["b", "b", "${a} b"]))`;

test.each([
	[`MATCH DISTANCE("a") AND ${notB('a')}`, built('a', [topic('none', 'b'), topic('all', '')])],
	['MATCH DISTANCE("a") OR DISTANCE("b")', built('a', [topic('any', 'b')])],
	['MATCH DISTANCE("a") AND DISTANCE("b")', built('', [topic('all', 'a'), topic('all', 'b')])],
	[
		`MATCH (DISTANCE("a") OR DISTANCE("c")) AND ${notB('a, c')}`,
		built('a', [topic('none', 'b'), topic('any', 'c')]),
	],
	[
		'MATCH DIRECTION(["a", "b"]) CONE 0.4',
		built('', [{ rule: 'all', kind: 'direction', toward: ['a', '', 'b'], cone: 0.4 }]),
	],
	[
		'MATCH CONTRAST(ATTRACT ["a"], REPEL ["b", [1, 0, 0, 0]])',
		built(
			'',
			[{ rule: 'all', kind: 'contrast', attract: ['a'], repel: ['b', '={{ [1, 0, 0, 0] }}'] }],
			TINY,
		),
	],
	[
		'MATCH DISTANCE([1, 0.5, 0, 0])',
		built('', [{ rule: 'any', kind: 'vector', vector: '1, .5, 0, 0' }], TINY),
	],
	['MATCH DISTANCE("refund, late, 2026")', built('={{ ["refund", " late", "", 2026] }}')],
	['MATCH DISTANCE("a") WINDOW 24h', built('a', [], { window: ' 24 Hours' })],
	[`MATCH DISTANCE("x') OR DISTANCE('y / z")`, built('x") OR DISTANCE("y \\\nz')],
])('Search and the trigger both build %s, and it is accepted', async (query, parameters) => {
	expect((await scene.search(parameters)).error).toBeUndefined();
	await scene.listen(parameters);
	const [search, , subscription] = scene.standin.log.map(({ body }) => body.query);
	expect([search, subscription]).toEqual([query, query.replace(/ WINDOW.*/, '')]);
});

test('"about refunds but not shipping" lets only such messages through', async () => {
	const trigger = await scene.listen(built('refunds', [topic('none', 'shipping')]));
	const ids = ['refund my shipping', 'nice weather', 'a refund please'].map((text) =>
		scene.standin.publish(text),
	);
	await until(() => trigger.ran.length);
	expect(trigger.ran).toEqual([ids[2]]);
});

test.each([
	[1, 'But Not', 'ATTRACT ["b"], REPEL ["c"]'],
	[1.1, 'And Also', 'ATTRACT ["c"], REPEL ["b"]'],
])('in version %d, Like This, Unlike That starts as %s', async (typeVersion, _, leftOut) => {
	await scene.search(built('a', [{ kind: 'contrast', attract: ['b'], repel: ['c'] }]), {
		typeVersion,
	});
	expect(scene.standin.log[0].body.query).toBe(`MATCH DISTANCE("a") AND NOT CONTRAST(${leftOut})`);
});

test.each([
	[
		'four topics',
		built(
			'a',
			[...'bcde'].map((text) => topic('none', text)),
		),
		/AND NOT CONTRAST\(ATTRACT \["a e"\], REPEL \["a"\]\)$/,
		false,
	],
	[
		'a long About',
		built('refund '.repeat(500), [topic('none', 'b')]),
		/AND NOT DISTANCE\("b"\)$/,
		true,
	],
])(
	'But Not is worded within the limits of a query with %s',
	async (_, parameters, ending, warns) => {
		const { error, warnings } = await scene.search(parameters);
		expect([error, scene.standin.log[0].body.query, /no room to compare/.test(warnings)]).toEqual([
			undefined,
			expect.stringMatching(ending),
			warns,
		]);
	},
);

test('TOP is offered by Search alone', async () => {
	await scene.search(built('', [{ ...topic('all', 'a'), top: 5 }]));
	expect(scene.standin.log[0].body.query).toBe('MATCH DISTANCE("a") TOP 5');
	expect(JSON.stringify(new SemantikTrigger().description)).not.toMatch(/"top"|within"/i);
});

test.each([
	['About is empty', built('', [topic('none', 'b')])],
	['Time Window "1M" is not a length of time', built('a', [], { window: '1M' })],
	['Time Window "24" is not a length of time', built('a', [], { window: '24' })],
	['hold 4098 bytes of text; Semantik allows 4096', built('é'.repeat(2049))],
	['hold 17 alternatives', built('a', Array(16).fill(topic('any', 'b')))],
	['hold 17 required parts', built('a', Array(16).fill(topic('none', 'b')))],
	[
		'hold 33 topics and vectors',
		built('a', Array(4).fill({ kind: 'direction', toward: Array(8).fill('b') })),
	],
	[
		'Toward of condition 1 has 9 topics',
		built('a', [{ kind: 'direction', toward: Array(9).fill('b') }]),
	],
	['Unlike of condition 1 has 0 topics', built('a', [{ kind: 'contrast', attract: ['b'] }])],
	['Cone of condition 1 is 45', built('a', [{ kind: 'direction', toward: ['b'], cone: 45 }])],
	[
		'The expression in Topic of condition 1 gave nothing',
		built('a', [topic('none', '={{ $json.no }}')]),
	],
])('what the service would refuse is not sent: %s', async (message, parameters) => {
	expect((await scene.search(parameters)).error.message).toContain(message);
	expect(scene.standin.log).toEqual([]);
});
