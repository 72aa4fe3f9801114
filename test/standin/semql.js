// A SemQL parser with the contract's limits. Its options pick a reading of the points that are open.
class SemqlError extends Error {
	constructor(message, source, offset) {
		super(message);
		const lines = source.slice(0, offset).split('\n');
		this.line = lines.length;
		this.col = lines.at(-1).length + 1;
	}
}

const UNIT_MS = { s: 1e3, m: 6e4, h: 36e5, d: 864e5, w: 6048e5 };

const JSON_KINDS = {
	and: (operands) => `(${operands.map(jsonClause).join(' AND ')})`,
	or: (operands) => `(${operands.map(jsonClause).join(' OR ')})`,
	not: (operand) => `NOT ${jsonClause(operand)}`,
	distance: ({ anchor }) => `DISTANCE(${JSON.stringify(anchor)})`,
	direction: ({ toward, cone = 1 }) => `DIRECTION(${JSON.stringify(toward)}) CONE ${cone}`,
	contrast: ({ attract, repel }) =>
		`CONTRAST(ATTRACT ${JSON.stringify(attract)}, REPEL ${JSON.stringify(repel)})`,
};

function jsonClause(clause) {
	const [[kind, value]] = Object.entries(clause);
	return JSON_KINDS[kind](value);
}

function textOfJson(source) {
	try {
		const { match, window, limit } = JSON.parse(source);
		return `MATCH ${jsonClause(match)}${window ? ` WINDOW "${window}"` : ''}${limit ? ` LIMIT ${limit}` : ''}`;
	} catch {
		throw new SemqlError('not a query in the JSON form', source, 0);
	}
}

/** Of `30m`, or of `PT30M` with or without quotes. */
function durationMs(text) {
	const parts = text.toLowerCase().matchAll(/(\d+)([smhdw])/g);
	return [...parts].reduce((sum, [, amount, unit]) => sum + amount * UNIT_MS[unit], 0);
}

function tokenize(source, { escapes, comments, isoDurations }) {
	const string = escapes ? /"(?:[^"\\\n]|\\.)*"/y : /"[^"\n]*"/y;
	const patterns = Object.entries({
		space: comments ? /\s+|--.*/y : /\s+/y,
		duration: isoDurations
			? /\d+[smhdw]\b|(?<=WINDOW\s*)("?)P(\d+[WD])?(T(\d+[HMS])+)?\1/iy
			: /\d+[smhdw]\b/iy,
		string,
		number: /-?\d+(\.\d+)?(?![\w.])/y,
		word: /[a-z]+\b/iy,
		mark: /[()[\],]/y,
	});
	const tokens = [];
	for (let offset = 0; offset < source.length;) {
		const found = patterns.find(
			([, pattern]) => ((pattern.lastIndex = offset), pattern.test(source)),
		);
		if (!found) throw new SemqlError(`unexpected ${source[offset]}`, source, offset);
		const [type, { lastIndex }] = found;
		const text = source.slice(offset, lastIndex);
		if (type !== 'space')
			tokens.push({ type, offset, text: type === 'word' ? text.toUpperCase() : text });
		offset = lastIndex;
	}
	return [...tokens, { type: 'end', text: '', offset: source.length }];
}

/** Clauses under NOT do not count among the kinds that a group must share. */
const positiveKinds = ({ kind, operands }) =>
	operands?.flatMap(positiveKinds) ?? (kind === 'NOT' ? [] : [kind]);

function parse(
	source,
	{ escapes = true, comments = true, isoDurations = true, jsonForm = true } = {},
) {
	if (jsonForm && source.trimStart().startsWith('{')) return parse(textOfJson(source));
	const tokens = tokenize(source, { escapes, comments, isoDurations });
	const query = { anchors: [], hasTop: false };
	let at = 0;
	let nodes = 0;
	const fail = (message) => {
		throw new SemqlError(message, source, tokens[at].offset);
	};
	const take = (text) => tokens[at].text === text && ++at;
	const need = (text) => take(text) || fail(`expected ${text}`);
	const value = (type) =>
		tokens[at].type === type ? tokens[at++].text : fail(`expected a ${type}`);
	const number = (min, max, whole) => {
		const n = Number(value('number'));
		return n >= min && n <= max && (!whole || n % 1 === 0) ? n : fail(`${n} is out of range`);
	};
	const string = () => {
		const text = value('string').slice(1, -1);
		return escapes ? text.replace(/\\(.)/g, '$1') : text;
	};
	const list = (item, most) => {
		need('[');
		const items = [item()];
		while (take(',')) items.push(item());
		if (items.length > most) fail(`more than ${most} in a list`);
		need(']');
		return items;
	};
	const anchor = () => {
		const result = tokens[at].text === '[' ? list(() => number(-3.5e38, 3.5e38), 4096) : string();
		if (result.length === 0) fail('empty anchor');
		query.anchors.push(result);
		return result;
	};
	/** One anchor needs no brackets. */
	const anchors = () =>
		tokens[at].text === '[' && tokens[at + 1].type !== 'number' ? list(anchor, 8) : [anchor()];
	const node = (fields) => (++nodes > 64 ? fail('more than 64 clauses and operators') : fields);

	function clause() {
		const kind = ['DISTANCE', 'DIRECTION', 'CONTRAST'].find(take) ?? fail('expected a clause');
		const result = node({ kind });
		need('(');
		if (kind === 'DISTANCE') result.anchor = anchor();
		if (kind === 'DIRECTION') result.toward = anchors();
		if (kind === 'CONTRAST') {
			result.attract = need('ATTRACT') && anchors();
			result.repel = need(',') && need('REPEL') && anchors();
		}
		need(')');
		if (tokens[at].text === 'WITHIN') fail('WITHIN is no longer supported');
		if (kind === 'DISTANCE' && take('TOP'))
			[result.top, query.hasTop] = [number(1, 1000, true), true];
		if (kind === 'DIRECTION' && take('CONE')) result.cone = number(0, Math.PI);
		return result;
	}
	function operand(depth) {
		if (depth > 128) fail('nested too deeply');
		if (take('NOT')) return node({ kind: 'NOT', operand: operand(depth + 1) });
		if (!take('(')) return clause();
		const inner = expression(depth + 1);
		need(')');
		return inner;
	}
	function chain(kind, next) {
		const operands = [next()];
		while (take(kind)) operands.push(next());
		if (operands.length > 16) fail(`more than 16 operands under ${kind}`);
		return operands.length === 1 ? operands[0] : node({ kind, operands });
	}
	const expression = (depth) => chain('OR', () => chain('AND', () => operand(depth)));
	function checkNot(tree, allowed) {
		if (tree.kind === 'NOT' && !allowed) fail('NOT needs an AND with a positive clause');
		const positive = tree.kind === 'AND' && tree.operands.some(({ kind }) => kind !== 'NOT');
		for (const child of tree.operands ?? (tree.operand ? [tree.operand] : []))
			checkNot(child, positive);
	}

	need('MATCH');
	query.tree = expression(0);
	checkNot(query.tree, false);
	query.kinds = new Set(positiveKinds(query.tree));
	if (take('NAMESPACE')) query.namespace = take('GLOBAL') ? 'global' : string();
	if (take('WINDOW')) query.windowMs = durationMs(value('duration')) || fail('empty window');
	if (take('LIMIT')) query.limit = number(1, Infinity, true);
	if (tokens[at].type !== 'end') fail(`unexpected ${tokens[at].text}`);
	const texts = query.anchors.filter((a) => typeof a === 'string');
	if (query.anchors.length > 32) fail('more than 32 anchors');
	if (Buffer.byteLength(texts.join('') + (query.namespace ?? '')) > 4096)
		fail('too much anchor text');
	if (query.anchors.filter(Array.isArray).flat().length > 8192) fail('more than 8192 floats');
	query.normalized = tokens
		.map(({ text }) => text)
		.join(' ')
		.trim();
	return query;
}

function lint(source, cursor, options) {
	const before = Buffer.from(source).subarray(0, cursor).toString();
	const labels = /\b(MATCH|AND|OR|NOT)\s*$/i.test(before)
		? ['DISTANCE', 'DIRECTION', 'CONTRAST']
		: /\)\s*$/.test(before)
			? ['AND', 'OR', 'WINDOW', 'LIMIT']
			: [];
	const completions = labels.map((label) => ({ label, kind: 'keyword', detail: 'SemQL' }));
	try {
		return {
			valid: true,
			normalized: parse(source, options).normalized,
			diagnostics: [],
			completions,
		};
	} catch ({ message, line, col }) {
		const diagnostic = { severity: 'error', message, line, col, end_line: line, end_col: col + 1 };
		return { valid: false, normalized: '', diagnostics: [diagnostic], completions };
	}
}

module.exports = { lint, parse };
