package wrapper

import (
	"encoding/json"
	"fmt"
)

// An object is a JSON object whose members stay as they are until they are set,
// so that fields of runtimes and specifications newer than this code survive.
type object map[string]json.RawMessage

// get decodes the member at a path. One that is missing gives the zero value.
func get[T any](o object, path ...string) (T, error) {
	var value T
	if len(path) > 1 {
		child, err := get[object](o, path[0])
		if err != nil {
			return value, err
		}
		return get[T](child, path[1:]...)
	}
	if raw, ok := o[path[0]]; ok {
		if err := json.Unmarshal(raw, &value); err != nil {
			return value, fmt.Errorf("config.json: %s: %w", path[0], err)
		}
	}
	return value, nil
}

// set replaces the member at a path, and makes the objects that lead to it.
func set[T any](o object, value T, path ...string) (err error) {
	if len(path) == 1 {
		o[path[0]], err = json.Marshal(value)
		return err
	}
	child, err := get[object](o, path[0])
	if err != nil {
		return err
	}
	if child == nil {
		child = object{}
	}
	if err := set(child, value, path[1:]...); err != nil {
		return err
	}
	return set(o, child, path[0])
}
