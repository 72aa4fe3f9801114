// A SemQL parser with the contract's limits. `escapes` picks one reading of `\` in a string.
class SemqlError extends Error {
	constructor(message, source, offset) {
		super(message);
		const lines = source.slice(0, offset).split('\n');
		this.line = lines.length;
		this.col = lines.at(-1).length + 1;
	}
}

const UNIT_MS = { s: 1e3, m: 6e4, h: 36e5, d: 864e5, w: 6048e5 };

function tokenize(source, escapes) {
	const string = escapes ? /"(?:[^"\\\n]|\\.)*"/y : /"[^"\n]*"/y;
	const patterns = Object.entries({
		space: /\s+/y,
		string,
		duration: /\d+[smhdw]\b/iy,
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

function parse(source, { escapes = true } = {}) {
	const tokens = tokenize(source, escapes);
	const query = { anchors: [], kinds: new Set(), hasTop: false };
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
	const node = (fields) => (++nodes > 64 ? fail('more than 64 clauses and operators') : fields);

	function clause() {
		const kind = ['DISTANCE', 'DIRECTION', 'CONTRAST'].find(take) ?? fail('expected a clause');
		const result = node({ kind });
		query.kinds.add(kind);
		need('(');
		if (kind === 'DISTANCE') result.anchor = anchor();
		if (kind === 'DIRECTION') {
			const several = tokens[at].text === '[' && tokens[at + 1].type !== 'number';
			result.toward = several ? list(anchor, 8) : [anchor()];
		}
		if (kind === 'CONTRAST') {
			result.attract = need('ATTRACT') && list(anchor, 8);
			result.repel = need(',') && need('REPEL') && list(anchor, 8);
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
	if (take('NAMESPACE')) query.namespace = take('GLOBAL') ? 'global' : string();
	if (take('WINDOW')) {
		const duration = value('duration').toLowerCase();
		query.windowMs = parseInt(duration) * UNIT_MS[duration.at(-1)] || fail('empty window');
	}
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
		: [];
	const completions = labels.map((label) => ({ label, kind: 'keyword', detail: 'clause' }));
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
