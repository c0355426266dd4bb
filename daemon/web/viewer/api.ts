// Requests to `profctl view`, which carry the token from the page's address.

export type Options = Record<string, string | number | undefined>;

/** The server takes 64 KiB of address and headers, and cannot say why it refuses more. */
const MAX_QUERY_BYTES = 60_000;

/** Its message is a sentence for the user. */
export class RequestError extends Error {}

export async function request(
    path: string,
    options: Options,
    signal?: AbortSignal,
): Promise<Response> {
    const query = new URLSearchParams();
    for (const [name, value] of Object.entries(options)) {
        if (value !== undefined) query.set(name, String(value));
    }
    if (query.toString().length > MAX_QUERY_BYTES)
        throw new RequestError('This is too long for the viewer. Ask it with profctl.');
    const token = new URLSearchParams(location.search).get('token') ?? '';
    const headers = {Authorization: `Bearer ${token}`};
    let response: Response;
    try {
        response = await fetch(`/api/${path}?${query.toString()}`, {headers, signal});
    } catch (error) {
        if (signal?.aborted) throw error;
        throw new RequestError('profctl view does not answer. If it has ended, run it again.');
    }
    if (!response.ok) throw new RequestError(((await response.json()) as {error: string}).error);
    return response;
}

export async function requestJson<Reply>(
    path: string,
    options: Options,
    signal?: AbortSignal,
): Promise<Reply> {
    return (await (await request(path, options, signal)).json()) as Reply;
}

export function errorText(error: unknown): string {
    return error instanceof Error ? error.message : String(error);
}
