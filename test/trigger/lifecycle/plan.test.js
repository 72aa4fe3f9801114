const { planStart } = require('../../../dist/nodes/Semantik/trigger/lifecycle/plan');

const target = { namespace: 'tickets', model: 'm', dimensions: 4 };
const SAME = { id: 'same', server: 's', target };
const SOURCES = {
	same: SAME,
	query: { ...SAME, id: 'query' },
	namespace: { ...SAME, id: 'namespace', target: { ...target, namespace: 'other' } },
	server: { ...SAME, id: 'server', server: 'other' },
	group: { ...SAME, id: 'group', group: 'a' },
};

test.each([
	['a first start', { life: 'new', cause: null }, [true, true]],
	['an edit', {}, [false, true, 'run same']],
	['an edit without Catch Up', { catchUp: false }, [false, true, 'check same']],
	[
		'a restart without Catch Up',
		{ cause: 'restart', catchUp: false },
		[false, true, 'report same'],
	],
	[
		'a restart a day later',
		{ life: 'shutDown', cause: 'restart', now: 9e7 },
		[false, true, 'run same'],
	],
	['a new query', { to: 'query' }, [true, true, 'run same']],
	[
		'a new query after a refused edit',
		{ to: 'query', cause: 'refused' },
		[false, true, 'run query'],
	],
	['a new query after a stop', { to: 'query', cause: 'fault' }, [true, true, 'check same']],
	['a new namespace', { to: 'namespace' }, [true, false, 'check same']],
	['a new Base URL', { to: 'server' }, [true, false, 'report same']],
	['a pause', { now: 60_000 }, [true, false, 'check same']],
	[
		'ten minutes of mending after a stop',
		{ cause: 'fault', now: 600_000 },
		[false, true, 'run same'],
	],
	[
		'a restart in a Group',
		{ from: 'group', to: 'group', cause: 'restart' },
		[false, true, 'report group'],
	],
	['a pause in a Group', { from: 'group', to: 'group', now: 60_000 }, [true, false]],
])('%s', (_, facts, expected) => {
	const {
		life = 'closed',
		from = 'same',
		to = 'same',
		cause = 'closed',
		catchUp = true,
		now = 300,
	} = facts;
	const { isFresh, runsWaiting, gaps } = planStart({
		head: { life, closedAt: 0, source: from },
		gaps: cause ? [{ source: from, from: 0, lostAt: 0, cause, action: 'run' }] : [],
		sourceOf: (id) => SOURCES[id],
		source: SOURCES[to],
		catchUp,
		now,
	});
	expect([
		isFresh,
		runsWaiting,
		...gaps.map(({ action, source }) => `${action} ${source}`),
	]).toEqual(expected);
});
