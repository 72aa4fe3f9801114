// Feeds of one entry each, in the shapes in which publishers write them.
const DATE = '<pubDate>Mon, 02 Mar 2026 10:00:00 GMT</pubDate>';
const LINK = 'https://example.com/1';
const LONG_LINK = `https://example.com/1?ref=${'a'.repeat(300)}`;

const rss = (entry) =>
	`<rss version="2.0" xmlns:content="http://purl.org/rss/1.0/modules/content/"><channel><title>News</title><item>${entry}${DATE}</item></channel></rss>`;

const FEEDS = {
	'long-title': rss(
		`<title>${'A long headline about refunds '.repeat(10)}</title><link>${LINK}</link><description>Refunds now take a day.</description>`,
	),
	encoded: rss(
		`<title>Refunds</title><link>${LINK}</link><description>Read more</description><content:encoded><![CDATA[<p>Refunds now take a <b>day</b>.</p>]]></content:encoded>`,
	),
	signs: rss(
		`<title>Q&amp;amp;A on &lt;refunds&gt;</title><link>${LINK}</link><description>If a &lt; b and c &gt; d, it&amp;rsquo;s caf&amp;#233; time.</description>`,
	),
	untitled: rss(`<link>${LINK}</link><description>Refunds now take a day.</description>`),
	'long-link': rss(
		`<title>Refunds</title><link>${LONG_LINK}</link><description>Refunds now take a day.</description>`,
	),
	atom: `<feed xmlns="http://www.w3.org/2005/Atom"><title>News</title><entry><title>Refunds</title><link href="${LINK}"/><updated>2026-03-02T10:00:00Z</updated><summary type="html">&lt;p&gt;Refunds now take a day.&lt;/p&gt;</summary></entry></feed>`,
};

module.exports = { FEEDS, LINK, LONG_LINK };
