declare module 'email-reply-parser' {
	export default class EmailReplyParser {
		read(text: string): { getFragments(): Array<{ isQuoted(): boolean; isSignature(): boolean }> };
	}
}
