const { StandIn } = require('../standin');
const { SkippingClock } = require('./clock');
const { runAction } = require('./engine');
const { Published } = require('./triggers');

/** Gives each test of a file a new stand-in and clock, and closes what the test published. */
function useScene() {
	const published = [];
	const scene = {
		publish: (parameters, { credential = scene.standin.credential, ...options } = {}) =>
			runAction(credential, parameters, options),
		search: (parameters, options) => scene.publish({ operation: 'search', ...parameters }, options),
		async listen(parameters, { credential = scene.standin.credential, ...options } = {}) {
			const all = { about: 'refund', ...parameters };
			published.push(new Published(credential, all, { clock: scene.clock, ...options }));
			return await published.at(-1).start();
		},
	};
	beforeEach(async () => {
		scene.clock = new SkippingClock();
		scene.standin = await StandIn.start({ now: scene.clock.now });
	});
	afterEach(async () => {
		const closing = published.splice(0);
		let closed = false;
		Promise.all(closing.map((each) => each.close())).then(() => (closed = true));
		await scene.clock.skipUntil(() => closed, 1000);
		await scene.standin.stop();
		expect(closing.flatMap(({ emitErrors }) => emitErrors)).toEqual([]);
	});
	return scene;
}

module.exports = { useScene };
