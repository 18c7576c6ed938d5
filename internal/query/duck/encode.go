//go:build duckdb_arrow

package duck

import (
	"bytes"
	"encoding/json"
	"io"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/sandhub/sandhub/internal/query"
)

const chunkSize = 128 << 10

// An encoder adds rows to a buffer, from which they can be taken back.
type encoder interface {
	Write(arrow.RecordBatch) error
	Close() error
}

func write(result array.RecordReader, req query.Request, out io.Writer) (sent query.Summary, err error) {
	var buffer bytes.Buffer
	newEncoder := newJSONEncoder
	if req.Arrow {
		newEncoder = newArrowEncoder
	}
	encode := newEncoder(&buffer, result.Schema())
	var rows, size int64
	flush := func() error {
		size += int64(buffer.Len())
		_, err := buffer.WriteTo(out)
		if err == nil {
			sent.Rows = rows
		}
		return err
	}
	for !sent.Truncated && result.Next() {
		batch := result.RecordBatch()
		count := min(batch.NumRows(), req.MaxRows-rows)
		if rows == 0 {
			_ = writeHead(encode, batch, 0) // Arrow's schema and dictionaries, which are never taken back
		}
		for start := buffer.Len(); count > 0; count /= 2 {
			if err := writeHead(encode, batch, count); err != nil {
				return sent, refuse("The result cannot be encoded (%v). Cast its columns to simpler types.", err)
			} else if size+int64(buffer.Len()) <= req.MaxBytes {
				break
			}
			buffer.Truncate(start)
		}
		rows, sent.Truncated = rows+count, count < batch.NumRows()
		if buffer.Len() >= chunkSize {
			if err := flush(); err != nil {
				return sent, err
			}
		}
	}
	if err := result.Err(); err != nil {
		return sent, err
	} else if err := encode.Close(); err != nil {
		return sent, err
	}
	return sent, flush()
}

func newArrowEncoder(buffer *bytes.Buffer, schema *arrow.Schema) encoder {
	return ipc.NewWriter(buffer, ipc.WithSchema(schema))
}

func writeHead(encode encoder, batch arrow.RecordBatch, rows int64) error {
	head := batch.NewSlice(0, rows)
	defer head.Release()
	return encode.Write(head)
}

type jsonEncoder struct {
	buffer *bytes.Buffer
}

type column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

func newJSONEncoder(buffer *bytes.Buffer, schema *arrow.Schema) encoder {
	var columns []column
	for _, field := range schema.Fields() {
		columns = append(columns, column{field.Name, field.Type.String()})
	}
	encoded, _ := json.Marshal(columns)
	buffer.WriteString(`{"columns":` + string(encoded) + `,"rows":[`)
	return jsonEncoder{buffer}
}

func (e jsonEncoder) Write(batch arrow.RecordBatch) error {
	for row := range int(batch.NumRows()) {
		line := e.buffer.AvailableBuffer()
		// A buffer that has just been sent off has had a row.
		if !bytes.HasSuffix(e.buffer.Bytes(), []byte("[")) {
			line = append(line, ',')
		}
		line = append(line, "\n["...)
		for _, values := range batch.Columns() {
			var err error
			if line, err = appendValue(line, values, row); err != nil {
				return err
			}
			line = append(line, ',')
		}
		line[len(line)-1] = ']'
		e.buffer.Write(line)
	}
	return nil
}

func (jsonEncoder) Close() error { return nil }

func appendValue(line []byte, values arrow.Array, row int) ([]byte, error) {
	if values.IsNull(row) {
		return append(line, "null"...), nil
	}
	switch values := values.(type) {
	case *array.Int64:
		return strconv.AppendInt(line, values.Value(row), 10), nil
	case *array.Decimal128: // which a sum of integers is too
		return append(line, values.Value(row).ToString(values.DataType().(*arrow.Decimal128Type).Scale)...), nil
	case array.ListLike: // which a map is too
		start, end := values.ValueOffsets(row)
		return appendEach(line, "[]", int(end-start), func(line []byte, i int) ([]byte, error) {
			return appendValue(line, values.ListValues(), int(start)+i)
		})
	case *array.Struct:
		return appendStruct(line, values, row)
	case *array.Float64, *array.Float32:
		if text := values.ValueStr(row); text == "NaN" || text[1:] == "Inf" {
			return strconv.AppendQuote(line, text), nil
		}
	}
	encoded, err := json.Marshal(values.GetOneForMarshal(row))
	return append(line, encoded...), err
}

// appendStruct writes one whose fields have no names, such as (1, 2), as a list.
func appendStruct(line []byte, values *array.Struct, row int) ([]byte, error) {
	kind, brackets := values.DataType().(*arrow.StructType), "[]"
	if kind.NumFields() > 0 && kind.Field(0).Name != "" {
		brackets = "{}"
	}
	return appendEach(line, brackets, kind.NumFields(), func(line []byte, i int) ([]byte, error) {
		if brackets == "{}" {
			name, _ := json.Marshal(kind.Field(i).Name)
			line = append(append(line, name...), ':')
		}
		return appendValue(line, values.Field(i), row)
	})
}

func appendEach(line []byte, brackets string, count int, item func([]byte, int) ([]byte, error)) (_ []byte, err error) {
	line = append(line, brackets[0])
	for i := 0; i < count && err == nil; i++ {
		if i > 0 {
			line = append(line, ',')
		}
		line, err = item(line, i)
	}
	return append(line, brackets[1]), err
}
