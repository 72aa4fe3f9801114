// Gaps on a stream so busy that a search back to an old gap passes its limit. Here that limit is 1,500.
const { useScene } = require('../../support/scene');

const scene = useScene();

test("an old gap does not cost a new one its searches, and Retry on the old one's report fails", async () => {
	scene.process.require('./api/fullSearch').FULL_SEARCH_LIMITS.messages = 1500;
	const options = { batchSize: 1000 };
	const trigger = await scene.listen({ onDisconnect: 'recover', includeContent: false, options });
	const ids = await scene.outage(() => scene.sendDifferent(5));
	await scene.pass(200_000, 5000);
	for (let burst = 0; burst < 4; burst++) {
		ids.push(...scene.sendDifferent(1000));
		await scene.pass(5000);
	}
	await scene.pass(40_000, 5000);
	await scene.outage(() => {
		ids.push(...scene.sendDifferent(5));
		// The first search of the gap does not find this one.
		scene.standin.messages.at(-1).indexedAt += 8000;
	});
	await scene.pass(90_000);
	expect([trigger.ran.sort(), trigger.messages]).toEqual([
		ids.sort(),
		['Semantik Catch Up may have left messages out'],
	]);
	const { error } = await scene.skipping(trigger.retry(trigger.reports[0]));
	expect(error.description).toMatch(
		/^The trigger is listening\. Retry cannot run the messages of this report/,
	);
});
