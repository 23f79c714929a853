// Runs `main` of a WebAssembly program. A panic is a trap, and so fails.
import { readFileSync } from "node:fs";

const print = (start, len) => console.log(new TextDecoder().decode(new Uint8Array(instance.exports.memory.buffer, start >>> 0, len)));
const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]), { host: { print } });
process.exitCode = instance.exports.main(0, 0);
