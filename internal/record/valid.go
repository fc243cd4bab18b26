package record

import "bytes"

// FromValidJSON is ParseData for a value that a JSON decoder has just accepted.
// A compact object, which is what programs send, is not read again, and the
// result then shares its bytes.
func FromValidJSON(valid []byte) (Data, error) {
	for _, space := range []byte(" \t\r\n") {
		if bytes.IndexByte(valid, space) >= 0 {
			return ParseData(valid)
		}
	}
	if valid[0] != '{' || nestsTooDeep(valid) {
		return ParseData(valid)
	}
	return Data(valid[:len(valid):len(valid)]), nil
}
