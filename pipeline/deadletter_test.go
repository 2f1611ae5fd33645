package pipeline_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/codec/message"
	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/pipeline"
)

var sampleLetter = pipeline.DeadLetter{TopicID: "id1", Group: "spend", Outcome: event.Future, Reason: "too soon",
	Message: message.Message{Topic: "purchases", Partition: 2, Offset: 1 << 60, Key: []byte{0xff}, Value: []byte{},
		Headers: []message.Header{{Key: "h", Value: []byte("v")}, {Key: "null"}}, Timestamp: time.UnixMilli(1 << 60)}}

const sampleLine = `{"topic_name":"purchases","topic_id":"id1","partition":2,"offset":1152921504606846976,"timestamp":1152921504606846976,` +
	`"error_message":"too soon","outcome":"future","group":"spend","key":"/w==",` +
	`"headers":[{"key":"h","value":"dg=="},{"key":"null","value":null}],"payload":""}` + "\n"

func readAll(text []byte) (letters []pipeline.DeadLetter, err error) {
	for letter, err := range pipeline.ReadDeadLetters(bytes.NewReader(text)) {
		if err != nil {
			return letters, err
		}
		letters = append(letters, letter)
	}
	return letters, nil
}

func TestAFileTakesLettersAfterAWriteThatWasCutShort(t *testing.T) {
	path := filepath.Join(t.TempDir(), "letters.jsonl")
	sink := must(pipeline.DeadLetterFile(path))
	require.NoError(t, os.WriteFile(path, []byte(sampleLine+sampleLine[:40]), 0o600))
	require.NoError(t, sink.WriteDeadLetters(t.Context(), []pipeline.DeadLetter{sampleLetter}))
	assert.Equal(t, sampleLine+sampleLine[:40]+"\n"+sampleLine, string(must(os.ReadFile(path))))

	require.NoError(t, os.Remove(path))
	require.NoError(t, sink.WriteDeadLetters(t.Context(), []pipeline.DeadLetter{sampleLetter}))
	assert.Equal(t, sampleLine, string(must(os.ReadFile(path))))

	_, err := pipeline.DeadLetterFile(filepath.Join(path, "below"))
	assert.Error(t, err)
}

func TestALineCutAnywhereIsSkipped(t *testing.T) {
	for n := range len(sampleLine) - 1 {
		letters, err := readAll([]byte("\ufeff" + sampleLine[:n] + "\r\n" + sampleLine))
		require.NoError(t, err, n)
		assert.Equal(t, []pipeline.DeadLetter{sampleLetter}, letters)
	}
	_, err := readAll([]byte(sampleLine + sampleLine[:len(sampleLine)-1] + sampleLine))
	assert.ErrorContains(t, err, "line 2: more follows")
}

func FuzzReadDeadLetters(f *testing.F) {
	f.Add([]byte(sampleLine))
	f.Fuzz(func(t *testing.T, text []byte) {
		letters, _ := readAll(text)
		for _, letter := range letters {
			line := must(letter.MarshalJSON())
			assert.Equal(t, line, must(must(readAll(line))[0].MarshalJSON()))
		}
	})
}
