// The contract's rules for request bodies.
const { check, Refusal } = require('./refusal');
const { parse } = require('./semql');

const TARGET = ['namespace', 'model', 'dimensions'];
const ENDPOINTS = {
	publish: { cap: 2e6, fields: [...TARGET, 'items', 'metadata', 'idempotency_key', 'ack'] },
	search: { cap: 1e6, fields: [...TARGET, 'query', 'limit', 'include_vector'] },
	subscribe: { cap: 1e6, fields: [...TARGET, 'query', 'include_vector', 'group'] },
	lint: { cap: 64e3, fields: ['query', 'cursor'] },
};

const bytes = Buffer.byteLength;
const isName = (value) => typeof value === 'string' && /^[\w-]{1,64}$/.test(value);
const isMap = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);
const isText = (value, most) =>
	typeof value === 'string' && value.isWellFormed() && bytes(value) <= most;
const isLine = (value, most) =>
	isText(value, most) && ![...value].some((c) => c < ' ' || c === '\x7f');

function checkFields(object, fields) {
	check(isMap(object), 'expected an object');
	for (const name of Object.keys(object)) check(fields.includes(name), `unknown field ${name}`);
}

function decode(endpoint, raw) {
	check(raw.length <= ENDPOINTS[endpoint].cap, 'body too large', 'request_too_large');
	let body;
	try {
		body = JSON.parse(raw);
	} catch {
		throw new Refusal('invalid_request', 'body is not one JSON value');
	}
	checkFields(body, ENDPOINTS[endpoint].fields);
	return body;
}

function checkTarget({ namespace, model, dimensions }, namespaces) {
	check(isName(namespace) && namespaces.has(namespace), 'unknown namespace');
	check(typeof model === 'string' && model, 'model is required');
	check(Number.isInteger(dimensions) && dimensions >= 1 && dimensions <= 4096, 'bad dimensions');
	const found = namespaces.get(namespace);
	const provisioned = found.model === model && found.dimensions === dimensions;
	check(provisioned, 'no such model in this namespace', 'model_not_provisioned');
	return found;
}

function checkVector(vector, dimensions) {
	check(Array.isArray(vector) && vector.length === dimensions, 'vector has the wrong length');
	check(
		vector.every((n) => typeof n === 'number' && Number.isFinite(Math.fround(n))),
		'bad vector',
	);
	check(
		vector.some((n) => Math.fround(n) !== 0),
		'vector is all zeros',
	);
}

function checkPublish({ items, metadata = {}, idempotency_key: key, ack = 'stored', dimensions }) {
	check(Array.isArray(items) && items.length === 1, 'items must hold exactly one');
	checkFields(items[0], ['text', 'vector']);
	const [{ text, vector }] = items;
	check(text || vector, 'text or vector is required');
	check(text === undefined || isText(text, 32768), 'bad text');
	if (vector !== undefined) checkVector(vector, dimensions);
	check(isMap(metadata), 'metadata must be a map');
	const entries = Object.entries(metadata);
	check(
		entries.every(([name, value]) => name && isLine(name, 64) && isLine(value, 256)),
		'bad metadata',
	);
	check(entries.length <= 16 && bytes(entries.flat().join('')) <= 4096, 'too much metadata');
	check(key === undefined || isLine(key, 256), 'bad idempotency_key');
	check(['stored', 'durable'].includes(ack), 'bad ack');
}

/** For search and subscribe. Returns the parsed query. */
function checkQuery(body, options) {
	const { limit = 1, include_vector = false, group = 'any' } = body;
	check(typeof body.query === 'string', 'query is required');
	check(Number.isInteger(limit) && limit >= 1, 'bad limit');
	check(typeof include_vector === 'boolean' && isName(group), 'bad include_vector or group');
	let query;
	try {
		query = parse(body.query, options);
	} catch (error) {
		throw new Refusal('invalid_request', `invalid query: ${error.message}`);
	}
	check(
		(query.namespace ?? body.namespace) === body.namespace,
		'NAMESPACE names another namespace',
	);
	for (const anchor of query.anchors.filter(Array.isArray)) checkVector(anchor, body.dimensions);
	const isRefused = (anchor) => typeof anchor === 'string' && options.refusedAnchor?.test(anchor);
	check(!query.anchors.some(isRefused), 'no message could clear this clause');
	return query;
}

module.exports = { checkPublish, checkQuery, checkTarget, decode, ENDPOINTS };
