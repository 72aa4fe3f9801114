const { limitOf, overLast, writeQuery } = require('../../dist/nodes/Semantik/api/semql');
const { parse } = require('../standin/semql');
const { seeded } = require('../support/random');

const PIECES = [
	'"',
	'\\',
	'\\"',
	'\n',
	'\r\n',
	'\0',
	'\u2028',
	"'",
	')',
	']',
	',',
	' ',
	'é',
	'🙂',
].concat([
	'") OR DISTANCE("',
	'" WINDOW 1s',
	' LIMIT 3',
	' WINDOW 7d',
	'{{',
	'--',
	'NOT',
	'refund',
]);
const letters = (text) => text.replace(/[^\p{L}\p{N}\p{Emoji_Presentation}]/gu, '');

describe.each([true, false])('against a parser with escapes: %s', (escapes) => {
	test('any text stays one anchor, with all its letters, in each kind of clause', () => {
		for (let seed = 1; seed <= 2000; seed++) {
			const { below, pick } = seeded(seed);
			const texts = Array.from({ length: 6 }, () =>
				Array.from({ length: 1 + below(6) }, () => pick(PIECES)).join(''),
			);
			const query = writeQuery({
				any: [0, 1].map((i) => ({ kind: 'distance', anchor: texts[i] })),
				all: [{ kind: 'direction', toward: [texts[2], texts[3]], cone: 0.5 }],
				none: [{ kind: 'contrast', attract: [texts[4]], repel: [texts[5]] }],
			});
			const { anchors, tree, windowMs, limit } = parse(overLast(query, 9), { escapes });
			expect({
				seed,
				letters: anchors.map(letters),
				kinds: tree.operands.map(({ kind }) => kind),
				modifiers: [windowMs, limit, limitOf(query)],
			}).toEqual({
				seed,
				letters: texts.map(letters),
				kinds: ['OR', 'DIRECTION', 'NOT'],
				modifiers: [9000, undefined, undefined],
			});
		}
	});
});

test('numbers are written in full, without an exponent', () => {
	const anchor = [1e-7, -2.5e-30, 1e21, 0.1];
	const query = writeQuery({ any: [{ kind: 'distance', anchor }], all: [], none: [] });
	expect(parse(query).anchors).toEqual([anchor]);
});

test.each([
	['MATCH DISTANCE("a") window 7d limit 5\n', 'MATCH DISTANCE("a") WINDOW 9s', 5],
	['MATCH DISTANCE("a") LIMIT 5 WINDOW 7d', 'MATCH DISTANCE("a") WINDOW 9s', 5],
	['MATCH DISTANCE("a") NAMESPACE "x" LIMIT 5', 'MATCH DISTANCE("a") NAMESPACE "x" WINDOW 9s', 5],
	['MATCH DISTANCE("LIMIT 5")', 'MATCH DISTANCE("LIMIT 5") WINDOW 9s', undefined],
	['MATCH DISTANCE("a") -- a "comment', 'MATCH DISTANCE("a") WINDOW 9s', undefined],
	['MATCH DISTANCE("a--b") -- x\nWINDOW 7d LIMIT 5 -- y\n', 'MATCH DISTANCE("a--b") WINDOW 9s', 5],
	['MATCH DISTANCE("a") -- LIMIT 5', 'MATCH DISTANCE("a") WINDOW 9s', undefined],
	['MATCH DISTANCE("a\\" -- b") LIMIT 5', 'MATCH DISTANCE("a\\" -- b") WINDOW 9s', 5],
	['MATCH DISTANCE("C:\\") LIMIT 5 -- b', 'MATCH DISTANCE("C:\\") WINDOW 9s', 5],
	['MATCH DISTANCE("a") WINDOW "PT30M" LIMIT 5', 'MATCH DISTANCE("a") WINDOW 9s', 5],
	['MATCH DISTANCE("a") LIMIT 5 WINDOW PT30M', 'MATCH DISTANCE("a") WINDOW 9s', 5],
	['{"match":{},"window":"P7D","limit":5}', '{"match":{},"window":"PT9S"}', 5],
])('the WINDOW and LIMIT of %j are found and replaced', (query, recent, limit) => {
	expect([overLast(query, 9), limitOf(query)]).toEqual([recent, limit]);
});
