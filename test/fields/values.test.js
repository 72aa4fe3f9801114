const { TINY } = require('../standin');
const { seeded } = require('../support/random');
const { useScene } = require('../support/scene');

const scene = useScene();
const VALUE = '={{ $json.value }}';
const json = (metadataJson) => ({ metadataMode: 'json', metadataJson });
const rows = (...entries) => ({
	metadata: { values: entries.map(([name, value]) => ({ name, value })) },
});
const vector = (value) => ({ options: { ...TINY, vector: value } });
const lastBody = () => scene.standin.log.at(-1).body;

/** Publishes with `value` as the input's field of that name, and changes to the credential. */
const publish = (parameters, value, changes) =>
	scene.publish(
		{ text: 'a', ...parameters },
		{ items: [{ value }], credential: { ...scene.standin.credential, ...changes } },
	);

describe('gives the same result as a clean value', () => {
	test.each([
		['a key with a trailing newline', ({ apiKey }) => ({ apiKey: `${apiKey}\n` })],
		['a key with a Bearer prefix', ({ apiKey }) => ({ apiKey: `Bearer ${apiKey}` })],
		['a base URL with a trailing slash', ({ url }) => ({ baseUrl: `${url}/` })],
		['a base URL with /v1', ({ url }) => ({ baseUrl: `${url}/v1` })],
		['a base URL with /v1/ and a space', ({ url }) => ({ baseUrl: `${url}/v1/ ` })],
		['a namespace with spaces around it', () => ({ namespace: ' tickets ' })],
		['dimensions as "1024"', () => ({ dimensions: '1024' })],
	])('%s', async (_, change) => {
		const { error } = await publish({}, null, change(scene.standin));
		expect(error).toBeUndefined();
		expect(scene.standin.messages).toMatchObject([{ namespace: 'tickets', dimensions: 1024 }]);
	});

	test.each([[42], [0], [false]])('text that is %j', async (value) => {
		await publish({ text: VALUE }, value);
		await publish({ textSource: 'field', textField: 'value' }, value);
		expect(scene.standin.messages.map(({ text }) => text)).toEqual([`${value}`, `${value}`]);
	});

	const mixed = {
		n: 1.5,
		yes: false,
		at: new Date(0),
		list: [1, 'a'],
		deep: { a: { b: 1 } },
		no: null,
	};
	const written = {
		n: '1.5',
		yes: 'false',
		at: '1970-01-01T00:00:00.000Z',
		list: '[1,"a"]',
		deep: '{"a":{"b":1}}',
	};
	test.each([
		['an object', json(VALUE)],
		['JSON text', json(`${JSON.stringify(mixed, null, 2)}\n`)],
		[
			'rows, some empty',
			rows(['', ''], ...Object.keys(mixed).map((key) => [key, `={{ $json.value.${key} }}`])),
		],
	])('metadata of every type, as %s', async (_, parameters) => {
		await publish(parameters, mixed);
		expect(lastBody().metadata).toEqual(written);
	});

	test("metadata that is n8n's own date type", async () => {
		await publish(rows(['at', '={{ DateTime.fromMillis(0, { zone: "utc" }) }}']));
		expect(lastBody().metadata).toEqual({ at: written.at });
	});

	test('metadata with a key named __proto__, and an id too long for a number', async () => {
		await publish(json('{"__proto__": "x", "id": 12345678901234567890}'));
		expect(scene.standin.log[0].raw).toContain('{"__proto__":"x","id":"12345678901234567890"}');
	});

	test.each([
		[[0.1, 0.2, 0, -1e-7]],
		['[0.1, 0.2, 0, -1e-7]\n'],
		['0.1, 0.2, 0, -0.0000001'],
		[['0.1', ' 0.2', '0', '-1e-7']],
		['["0.1", "0.2", "0", "-1e-7"]'],
	])('a vector as %j', async (value) => {
		await publish(vector(VALUE), value);
		expect(lastBody().items[0].vector).toEqual([0.1, 0.2, 0, -1e-7]);
	});

	test.each([
		[{ about: 'refund\n' }],
		[{ queryMode: 'semql', query: 'MATCH DISTANCE("refund")\n' }],
	])('a query with a trailing newline: %j', async (parameters) => {
		await scene.search(parameters);
		expect(lastBody().query).toBe('MATCH DISTANCE("refund")');
	});

	test('values that are exactly at each limit, in bytes', async () => {
		const entries = Array.from({ length: 16 }, (_, i) => [`${i}`.padEnd(64, 'k'), 'é'.repeat(96)]);
		const options = { idempotencyKey: '🙂'.repeat(64) };
		await publish({ text: 'é'.repeat(16_384), ...rows(...entries), options });
		await publish(rows(['title', 'é'.repeat(128)]));
		expect(scene.standin.messages).toHaveLength(2);
	});
});

describe('is refused by field and cause, with nothing sent', () => {
	const many = (count, value) => Array.from({ length: count }, (_, i) => [`k${i}`, value]);
	const refused = ({ error }, message) => {
		expect(error.message).toMatch(message);
		expect(error.description).toMatch(/^[A-Z].{8,}\./);
		expect(scene.standin.connections).toBe(0);
	};

	test.each([
		[{ namespace: 'ns_01je9c' }, 'Namespace "ns_01je9c" is an identifier'],
		[{ namespace: 'my tickets' }, 'Namespace "my tickets" is not a name'],
		[{ namespace: '' }, 'Namespace is not set'],
		[{ dimensions: '1,024' }, 'Dimensions is "1,024"'],
		[{ dimensions: null }, 'Dimensions is not set'],
		[{ apiKey: 'keyu_123' }, 'API Key starts with keyu_'],
		[{ apiKey: 'keya_1\nkeya_2' }, 'API Key holds a space, a line break'],
		[{ baseUrl: 'semantik.example' }, 'Base URL is not a plain web address'],
	])('%j in the credential', async (changes, message) => {
		refused(await publish({}, null, changes), message);
	});

	test('Vector beside Vector Field, in a node saved as 1.1', async () => {
		const parameters = { text: 'a', options: { vector: '1', vectorField: 'value' } };
		refused(
			await scene.publish(parameters, { typeVersion: 1.1 }),
			'Vector and Vector Field are both set',
		);
	});

	test.each(
		[
			['The expression in Text gave nothing', { text: '={{ $json.nope }}' }],
			['The expression in Namespace gave nothing', { options: { namespace: VALUE } }, null],
			[
				'The expression in Idempotency Key gave nothing',
				{ options: { idempotencyKey: VALUE } },
				'',
			],
			['The expression in Vector gave nothing', vector(VALUE)],
			['The expression in About gave nothing', { operation: 'search', about: VALUE }],
			['Text is empty', { text: ' \n' }],
			['Text is an object, not text', { text: VALUE }, { a: 1 }],
			[
				'Text Field names "body", which the input does not have',
				{ textSource: 'field', textField: 'body' },
			],
			['Text is 32770 bytes; Semantik allows 32768', { text: VALUE }, 'é'.repeat(16_385)],
			['Text holds half of an emoji', { text: '={{ "a🙂".slice(0, 2) }}' }],
			['About holds half of an emoji', { operation: 'search', about: '={{ "a🙂".slice(0, 2) }}' }],
			['Metadata "a" holds half of an emoji', rows(['a', '={{ "a🙂".slice(0, 2) }}'])],
			['Vector has 3 numbers; Dimensions is 4', vector('1, 2, 3')],
			['Vector has 8 numbers; Dimensions is 4', vector('0,1, 0,2, 0,3, 0,4')],
			['Vector is all zeros', vector('[0, 0, -0, 1e-60]')],
			['Vector holds null at position 2', vector(VALUE), [1, null, 1, 1]],
			['Vector holds "null" at position 2', vector('[1, null, 1, 1]')],
			['Vector holds an empty cell at position 3', vector('1, 2, , 4')],
			['Vector holds "1e39" at position 1', vector('1e39, 2, 3, 4')],
			['Metadata "note" holds a newline', rows(['note', 'a\nb'])],
			['Metadata "title" is 258 bytes; Semantik allows 256', rows(['title', 'é'.repeat(129)])],
			['is 66 bytes; Semantik allows 64', rows(['é'.repeat(33), 'a'])],
			['Metadata has 17 names; Semantik allows 16', rows(...many(17, 'a'))],
			['Metadata is 4134 bytes in all; Semantik allows 4096', rows(...many(16, 'a'.repeat(256)))],
			['Metadata "a" is given twice', rows(['a', '1'], ['a ', '2'])],
			['The metadata value "1" has no name', rows(['', '1'])],
			['Metadata (JSON) is not a JSON object', json("{'a': 1}")],
			['Idempotency Key is 260 bytes', { options: { idempotencyKey: '🙂'.repeat(65) } }],
			['Idempotency Key holds a newline', { options: { idempotencyKey: 'a\nb' } }],
			['Concurrency is 0', { options: { concurrency: 0 } }],
			['Limit is 2.5', { operation: 'search', about: 'a', limit: 2.5 }],
		].map(([message, parameters, value]) => ({ message, parameters, value })),
	)('$message', async ({ message, parameters, value }) => {
		refused(await publish(parameters, value), message);
	});
});

describe('on request, is made to fit', () => {
	const FAMILY = '👩‍👩‍👧';

	test('metadata is cut on the edge of a letter, and each change is listed', async () => {
		const entries = rows(
			['title', `${'a'.repeat(245)}${FAMILY}`],
			['note', 'a\r\nb'],
			['fine', 'c'],
		);
		const { output, warnings } = await publish({ ...entries, options: { fitMetadata: true } });
		expect(lastBody().metadata).toEqual({ title: 'a'.repeat(245), note: 'a b', fine: 'c' });
		expect(output[0].metadata_changes).toEqual([
			'"title": cut from 263 to 245 bytes',
			'"note": control characters replaced with spaces',
		]);
		expect(warnings).toHaveLength(1);
	});

	test('any metadata is accepted once fitted, and what changed is always named', async () => {
		const { below, pick } = seeded(7);
		const text = (most) =>
			Array.from({ length: below(most) }, () => pick(['a', 'é', FAMILY, '\n'])).join('');
		const items = Array.from({ length: 150 }, () => ({
			value: Object.fromEntries(
				Array.from({ length: below(24) }, (_, i) => [`${i}-${text(9)}.`, text(90)]),
			),
		}));
		const options = { fitMetadata: true, concurrency: 1 };
		const { output, error } = await scene.publish(
			{ text: 'a', ...json(VALUE), options },
			{ items },
		);
		expect(error).toBeUndefined();
		items.forEach(({ value }, item) => {
			const stored = scene.standin.messages[item].metadata ?? {};
			const changed = Object.keys(value).filter((name) => stored[name] !== value[name].trim());
			const named = (output[item].metadata_changes ?? []).map((change) =>
				parseInt(change.slice(1)),
			);
			expect([...new Set(named)]).toEqual(changed.map((name) => parseInt(name)));
		});
	});

	test.each([
		['words', 'Grüße aus Köln. '.repeat(5000), /\. $/],
		['no spaces', FAMILY.repeat(4000), /👧$/u],
	])('long text of %s becomes numbered parts that join up again', async (_, text, ending) => {
		const { output, paired } = await publish({ text: VALUE, options: { splitText: true } }, text);
		const { messages } = scene.standin;
		expect(messages.map((message) => message.text).join('')).toBe(text);
		expect(messages[0].text).toMatch(ending);
		expect(messages.map(({ metadata }) => metadata)).toEqual(
			['1', '2', '3'].map((part) => ({ part, parts: '3' })),
		);
		expect(output).toMatchObject([1, 2, 3].map((part) => ({ part, parts: 3 })));
		expect(paired).toEqual([0, 0, 0]);
	});
});
