const { chromium } = require('playwright-core');
const { findOnPath } = require('./programs');

/** Chromium, signed in to `n8n`, and unable to reach any other host. Returns `{ browser, page }`. */
async function openEditor(n8n) {
	const executablePath =
		process.env.CHROMIUM ?? findOnPath('chromium') ?? findOnPath('google-chrome');
	if (!executablePath)
		throw new Error('Install chromium, or set CHROMIUM to the path of a Chrome.');
	const args = [
		'--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
		'--no-proxy-server',
	];
	const browser = await chromium.launch({ executablePath, args });
	const context = await browser.newContext({ baseURL: n8n.url });
	const page = await context.newPage();
	page.setDefaultTimeout(60_000);
	await page.goto('/signin');
	await page.locator('input[type=email]').fill(n8n.owner.email);
	await page.locator('input[type=password]').fill(n8n.owner.password);
	await page.keyboard.press('Enter');
	await page.waitForURL((url) => !url.pathname.includes('signin'));
	return { browser, page };
}

module.exports = { openEditor };
