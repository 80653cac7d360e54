// Runs each test that a WebAssembly module exports, in an instance of its own. Fails if one fails, or if there is none.

import { readFileSync } from "node:fs";

const module = new WebAssembly.Module(readFileSync(process.argv[2]));

// Gives why the test has failed, or null.
function failure(name) {
    let panic = null;
    const runner = {
        note_panic(start, length) {
            panic = new TextDecoder().decode(new Uint8Array(exports.memory.buffer, start >>> 0, length));
        },
        attempt(body) {
            try {
                exports.resume(body);
                return false;
            } catch (trap) {
                // Any other trap, such as a read outside the memory, fails the test.
                if (panic === null) throw trap;
                panic = null;
                return true;
            }
        },
    };
    const { exports } = new WebAssembly.Instance(module, { runner });
    try {
        exports[name]();
        return null;
    } catch (trap) {
        return panic ?? trap.stack;
    }
}

const tests = WebAssembly.Module.exports(module).filter(({ name }) => name.startsWith("test "));
let failed = 0;
for (const { name } of tests) {
    const why = failure(name);
    if (why !== null) {
        console.log(`${name} FAILED: ${why}`);
        failed += 1;
    }
}
console.log(`${tests.length - failed} passed and ${failed} failed on 32 bits`);
process.exitCode = failed > 0 || tests.length === 0 ? 1 : 0;
