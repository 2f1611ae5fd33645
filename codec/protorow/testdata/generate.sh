#!/usr/bin/env bash
# Writes the descriptor set, and made-up messages as protoc encodes them.
set -euo pipefail
cd "$(dirname "$0")"

protoc --include_imports --descriptor_set_out=shop.binpb first.proto later.proto types.proto legacy.proto

protoc --encode=shop.Purchase first.proto >first.bin <<'END'
card: "c42" ts {seconds: 1741600800 nanos: 123999000} cents: -1250
merchant {country: "CH" rating: 4.5} channel: SHOP tags: ["gift", "né"]
END

protoc --encode=shop.later.Events.Purchase later.proto >later.bin <<'END'
items {sku: "a" next {sku: "b"}} merchant {country: "CH"} cents: -1250 channel: "SHOP"
ts {seconds: 1741600800 nanos: 123000000} card: "c42"
END

protoc --encode=shop.Types types.proto >types.bin <<'END'
i32: -1 u32: 4294967295 u64: 18446744073709551615 s64: -9223372036854775808
f32: 4294967295 sf32: -2 sf64: -3 ratio: 0.1 flag: true blob: "\000\377" level: 7 maybe: 0 voucher: 0
packed: [-1, 2] unpacked: [0.5, nan]
counts {key: "b.c" value: 2} counts {key: "a" value: 0} branches {key: -4 value {country: "FR"}}
wrapped {} note {value: "hi"} seen {seconds: -1 nanos: 999999999} seen {} took {seconds: -1 nanos: -500000000}
again {again {level: HIGH}}
END

protoc --encode=shop.Legacy legacy.proto >legacy.bin <<'END'
Card {id: "c42"} codes: [1, 2]
END
