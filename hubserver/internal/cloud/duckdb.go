package cloud

import (
	"encoding/binary"
	"maps"
	"slices"
)

// DuckDB reads the secrets in ~/.duckdb/stored_secrets unasked. They are in the
// binary form of its database files: objects of numbered fields, with varints.

// DuckDB's numbers for types.
const (
	anyType     = 3
	booleanType = 10
	textType    = 25
	structType  = 100
	listType    = 101
	mapType     = 102
)

func field(number uint16, content ...[]byte) []byte {
	return append(binary.LittleEndian.AppendUint16(nil, number), slices.Concat(content...)...)
}

func object(fields ...[]byte) []byte { return append(slices.Concat(fields...), 0xff, 0xff) }
func varint(number int) []byte       { return binary.AppendUvarint(nil, uint64(number)) }
func text(s string) []byte           { return append(varint(len(s)), s...) }
func list(items ...[]byte) []byte    { return append(varint(len(items)), slices.Concat(items...)...) }

func plainType(id int) []byte { return object(field(100, varint(id))) }

func nestedType(id int, children []byte) []byte {
	const present, listInfo, structInfo = 1, 4, 5
	info := listInfo
	if id == structType {
		info = structInfo
	}
	return object(field(100, varint(id)), field(101, varint(present), object(field(100, varint(info)), field(200, children))))
}

func value(kind, content []byte) []byte {
	const notNull = 0
	return object(field(100, kind), field(101, varint(notNull)), field(102, content))
}

func nestedValue(kind []byte, children ...[]byte) []byte {
	return value(kind, object(field(100, list(children...))))
}

func textValue(s string) []byte { return value(plainType(textType), text(s)) }

func duckDBSecret(kind, scope string, settings map[string]string) []byte {
	entryType := nestedType(structType, list(
		object(field(0, text("key")), field(1, plainType(textType))), object(field(0, text("value")), field(1, plainType(anyType)))))
	var entries, redacted [][]byte
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		setting := textValue(settings[key])
		if key == "use_ssl" {
			setting = value(plainType(booleanType), varint(slices.Index([]string{"false", "true"}, settings[key])))
		}
		entries, redacted = append(entries, nestedValue(entryType, textValue(key), setting)), append(redacted, textValue(key))
	}
	return object(
		field(100, text(kind)), field(101, text("config")), field(102, text("sandhub")), field(103, list(text(scope))),
		field(201, nestedValue(nestedType(mapType, entryType), entries...)),
		field(202, nestedValue(nestedType(listType, plainType(textType)), redacted...)),
	)
}
