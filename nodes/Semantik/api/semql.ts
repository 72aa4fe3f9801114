import { parseObject, type JsonObject } from './json';
import { LIMITS } from './limits';

export type Anchor = string | number[];

export type Clause =
	| { kind: 'distance'; anchor: Anchor; top?: number }
	| { kind: 'direction'; toward: Anchor[]; cone?: number }
	| { kind: 'contrast'; attract: Anchor[]; repel: Anchor[] }
	/** The first clause holds, and the second does not. */
	| { kind: 'except'; clauses: [Clause, Clause] };

/** One of `any`, and each of `all`, and none of `none`. */
export interface Conditions {
	any: Clause[];
	all: Clause[];
	none: Clause[];
	/** Such as `24h`. */
	window?: string;
}

/**
 * The service does not say whether a string knows backslash escapes. A string with no `"` and no
 * `\` reads the same either way, and the look-alikes mean the same to an embedding model.
 */
const plain = (text: string): string =>
	text
		.replaceAll('"', "'")
		.replaceAll('\\', '/')
		.replace(/[\p{Cc}\u2028\u2029]+/gu, ' ');

const anchorText = (anchor: Anchor): string =>
	typeof anchor === 'string' ? `"${plain(anchor)}"` : `[${anchor.map(decimal).join(', ')}]`;

/** Exponents are not in the documented grammar. */
const decimal = (value: number): string =>
	String(value).includes('e')
		? value.toLocaleString('en-US', { useGrouping: false, maximumSignificantDigits: 17 })
		: String(value);

const listText = (anchors: Anchor[]): string => `[${anchors.map(anchorText).join(', ')}]`;

function clauseText(clause: Clause): string {
	switch (clause.kind) {
		case 'distance':
			return `DISTANCE(${anchorText(clause.anchor)})${clause.top ? ` TOP ${clause.top}` : ''}`;
		case 'direction': {
			const cone = clause.cone === undefined ? '' : ` CONE ${decimal(clause.cone)}`;
			return `DIRECTION(${listText(clause.toward)})${cone}`;
		}
		case 'contrast':
			return `CONTRAST(ATTRACT ${listText(clause.attract)}, REPEL ${listText(clause.repel)})`;
		case 'except':
			return `(${clause.clauses.map(clauseText).join(' AND NOT ')})`;
	}
}

/** Needs at least one clause in `any` or `all`: the service refuses a `NOT` that stands alone. */
export function writeQuery(conditions: Conditions): string {
	const { any, all, none, window } = conditions;
	const operands = [...all.map(clauseText), ...none.map((clause) => `NOT ${clauseText(clause)}`)];
	const alternatives = any.map(clauseText).join(' OR ');
	if (any.length > 1 && operands.length > 0) operands.unshift(`(${alternatives})`);
	else if (any.length > 0) operands.unshift(alternatives);
	return `MATCH ${operands.join(' AND ')}${window ? ` WINDOW ${window}` : ''}`;
}

/** Near any of `texts`. One OR takes only so many operands, so more are put in parentheses. */
export function anyOfTexts(texts: string[]): string {
	const { operands } = LIMITS.query;
	const groups: string[] = [];
	for (let first = 0; first < texts.length; first += operands) {
		const clauses = texts
			.slice(first, first + operands)
			.map((anchor) => clauseText({ kind: 'distance', anchor }));
		groups.push(clauses.join(' OR '));
	}
	return `MATCH ${groups.length > 1 ? groups.map((group) => `(${group})`).join(' OR ') : groups[0]}`;
}

/** The texts of a query that `anyOfTexts` could have written, and its `WINDOW`. Nothing for any other query. */
export function textsOf(query: string): { texts: string[]; window: string } | undefined {
	const own = withoutModifiers(query);
	const texts = Array.from(own.matchAll(/DISTANCE\("([^"]*)"\)/g), ([, text]) => text);
	return own === anyOfTexts(texts) ? { texts, window: windowOf(query) } : undefined;
}

/** A string, a comment, or a quote that opens no whole string: with backslash escapes, and without. */
const READINGS = [/"[^"\\]*(?:\\.[^"\\]*)*"|--.*|"/g, /"[^"]*"|--.*|"/g];

/** Takes the first reading under which every string ends. */
function withoutComments(query: string): string {
	for (const pattern of READINGS) {
		let whole = true;
		for (const [token] of query.matchAll(pattern)) if (!(whole = token !== '"')) break;
		if (whole) return query.replace(pattern, (token) => (token[0] === '"' ? token : ''));
	}
	return query;
}

// WINDOW and LIMIT can only end a query, so once the comments are gone these never look into a string.
const LAST_MODIFIER = /\b(?:WINDOW\s*"[\w.]+"|WINDOW\s+[\w.]+|LIMIT\s+\d+)\s*$/i;
const OWN_WINDOW = /\b(WINDOW\s*"[\w.]+"|WINDOW\s+[\w.]+)(?:\s+LIMIT\s+\d+)?\s*$/i;
const OWN_LIMIT = /\bLIMIT\s+(\d+)(?:\s+WINDOW\s*"[\w.]+"|\s+WINDOW\s+[\w.]+)?\s*$/i;

const jsonForm = (query: string): JsonObject | undefined =>
	query.trimStart().startsWith('{') ? parseObject(query) : undefined;

/** The `LIMIT` that a query states, in the text form or the JSON form. */
export const limitOf = (query: string): number | undefined =>
	Number(jsonForm(query)?.limit ?? OWN_LIMIT.exec(withoutComments(query))?.[1]) || undefined;

const withoutModifiers = (query: string): string =>
	withoutComments(query).replace(LAST_MODIFIER, '').replace(LAST_MODIFIER, '').trimEnd();

const windowOf = (query: string): string => OWN_WINDOW.exec(withoutComments(query))?.[1] ?? '';

/** `expression` without the NOTs at its end, if it has the shape that `writeQuery` gives. It then matches no less. */
function withoutNots(expression: string): string {
	// A backslash could hide the end of a string.
	if (expression.includes('\\')) return expression;
	let depth = 0;
	let firstNot: number | undefined;
	for (const { 0: token, index } of expression.matchAll(/"[^"]*"|[()]|\bOR\b| AND NOT /gi)) {
		if (token === '(') depth++;
		else if (token === ')') depth--;
		else if (depth === 0 && /^or$/i.test(token)) return expression;
		else if (depth === 0 && token === ' AND NOT ') firstNot ??= index;
	}
	return expression.slice(0, firstNot);
}

/** The same query over the last `seconds`, without a `WINDOW` or `LIMIT` of its own. */
export function overLast(query: string, seconds: number): string {
	const json = jsonForm(query);
	if (json) return JSON.stringify({ ...json, limit: undefined, window: `PT${seconds}S` });
	return `${withoutModifiers(query)} WINDOW ${seconds}s`;
}

/**
 * The matches of `query` that meet `all` and `none` too, with the query's own score. An AND scores
 * the mean of its clauses, but a NOT adds nothing to that. So "Q and x" is written "Q and not (Q and
 * not x)". The second Q needs no NOTs. Nothing for a query in the JSON form, since we write only the text form.
 */
export function narrowed(
	query: string,
	{ all, none }: Pick<Conditions, 'all' | 'none'>,
): string | undefined {
	if (jsonForm(query)) return undefined;
	const own = withoutModifiers(query)
		.replace(/^\s*MATCH\b/i, '')
		.replace(/\bNAMESPACE\s*(?:"[\w-]*"|GLOBAL)$/i, '')
		.trim();
	const excluded = none.map(clauseText);
	if (all.length > 0)
		excluded.push(`((${withoutNots(own)}) AND NOT (${all.map(clauseText).join(' AND ')}))`);
	return `MATCH (${own}) AND NOT ${excluded.join(' AND NOT ')} ${windowOf(query)}`.trimEnd();
}
