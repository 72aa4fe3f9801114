const { Gaps } = require('../../../dist/nodes/Semantik/trigger/gaps/gaps');

const s = (seconds) => seconds * 1000;

/** Plays `[event, second, more]` on a trigger that began at 0, and gives each gap as `[from, to]`. */
function gapsAfter(events) {
	const gaps = new Gaps(() => {});
	gaps.started({ source: 'a', catchUp: true }, [], 0);
	gaps.opened(0);
	const act = {
		heard: (at) => gaps.heard(at),
		opened: (at) => gaps.opened(at),
		missed: (at) => gaps.dropped(at),
		broke: () => gaps.broke(),
		alive: (at) => gaps.alive(at),
		paused: (at) => gaps.setPaused(true, at),
		resumed: (at) => gaps.setPaused(false, at),
		told: () => gaps.giveUp([gaps.all[0]]),
		recovered: () => gaps.settle([gaps.all[0]]),
		busy(until, perSecond) {
			for (let i = 99; i >= 0; i--) gaps.matched(until - s(i / perSecond));
			gaps.heard(until);
		},
	};
	for (const [event, second = 0, more] of events) act[event](s(second), more);
	return gaps
		.entry()
		.gaps.map(({ from, to, cause }) => [from / 1000, to === undefined ? cause : to / 1000]);
}

const outage = [['heard', 100], ['broke'], ['opened', 110]];

test.each([
	['a kill leaves a gap from the last byte, less the margin', [['heard', 100]], [[70, 'closed']]],
	['no gap begins before the first stream', [['heard', 10], ['broke']], [[0, 'fault']]],
	['a busy stream has a short margin', [['busy', 100, 50], ['broke']], [[98, 'fault']]],
	['a slower one, a longer', [['busy', 200, 1], ['broke']], [[181, 'fault']]],
	[
		'a break counts from the last byte, however long ago',
		[['heard', 100], ['alive', 900], ['broke']],
		[[70, 'fault']],
	],
	[
		'so does a stop',
		[
			['heard', 100],
			['alive', 900],
		],
		[[70, 'closed']],
	],
	[
		'what is read after a pause is as old as the pause',
		[['paused', 100], ['resumed', 200], ['heard', 210], ['broke']],
		[[70, 'fault']],
	],
	[
		'until it has been read for a while',
		[['paused', 100], ['resumed', 200], ['heard', 240], ['broke']],
		[[210, 'fault']],
	],
	[
		'dropped matches are a gap with an end',
		[
			['heard', 100],
			['missed', 100],
		],
		[
			[70, 100],
			[70, 'closed'],
		],
	],
	[
		'a kill keeps a gap that is not yet searched',
		[...outage, ['heard', 200]],
		[
			[70, 110],
			[170, 'closed'],
		],
	],
	['gaps that touch are one', [...outage, ['heard', 120], ['broke']], [[70, 'fault']]],
	[
		'but not without end',
		[['missed', 100], ['missed', 130], ['missed', 160], ['heard', 190], ['broke']],
		[
			[70, 160],
			[160, 'fault'],
		],
	],
	[
		'a recovered gap is gone',
		[...outage, ['recovered'], ['heard', 120], ['broke']],
		[[90, 'fault']],
	],
	[
		'no margin reaches into a gap that was reported',
		[...outage, ['told'], ['heard', 120], ['broke']],
		[[110, 'fault']],
	],
	[
		'also if it was reported before its end',
		[['heard', 100], ['broke'], ['told'], ['opened', 110], ['broke']],
		[[110, 'fault']],
	],
])('%s', (_, events, expected) => {
	expect(gapsAfter(events)).toEqual(expected);
});
