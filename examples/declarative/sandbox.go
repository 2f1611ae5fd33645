package main

import (
	"bytes"
	"context"
	"embed"
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/hamba/avro/v2"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/sawtile/sawtile/pipeline/manifest"
)

//go:embed deploy/*.yaml
var files embed.FS

const (
	schemaID = 1
	schema   = `{"type": "record", "name": "Purchase", "fields": [{"name": "card", "type": "string"},
		{"name": "ts", "type": {"type": "long", "logicalType": "timestamp-millis"}}, {"name": "cents", "type": "long"}]}`
)

// sandbox stands in for your servers and your producer. folder has a copy of deploy.
type sandbox struct {
	folder       string
	broker       *kfake.Cluster
	registry     *srfake.Registry
	lastPurchase time.Time
}

func newSandbox() (_ *sandbox, err error) {
	s := new(sandbox)
	if s.folder, err = os.MkdirTemp("", "sawtile"); err != nil {
		return nil, err
	}
	deploy, _ := fs.Sub(files, "deploy") // the name is a valid one
	if err := os.CopyFS(s.folder, deploy); err != nil {
		return nil, err
	}
	if s.broker, err = kfake.NewCluster(kfake.NumBrokers(1)); err != nil {
		return nil, err
	}
	s.registry = srfake.New()
	s.registry.SeedSchema("purchases-value", 1, schemaID, sr.Schema{Schema: schema})
	return s, nil
}

func (s *sandbox) close() {
	s.registry.Close()
	s.broker.Close()
	os.RemoveAll(s.folder)
}

// options gives the variables that would otherwise come from the environment.
func (s *sandbox) options() manifest.Options {
	variables := map[string]string{"BROKERS": s.broker.ListenAddrs()[0], "REGISTRY_URL": s.registry.URL(), "STORE_URL": "pebble:" + filepath.Join(s.folder, "state")}
	return manifest.Options{LookupEnv: func(name string) (string, bool) {
		value, set := variables[name]
		return value, set
	}}
}

// produce sends purchases by the card c42, forty minutes apart, so that the third closes the first hour.
func (s *sandbox) produce(ctx context.Context, amounts ...int64) error {
	fmt.Println("# the card c42 spends these cents:", amounts)
	client, err := kgo.NewClient(kgo.SeedBrokers(s.broker.ListenAddrs()...))
	if err != nil {
		return err
	}
	defer client.Close()
	start := time.Now().Truncate(time.Hour).Add(-6 * time.Hour)
	for i, cents := range amounts {
		s.lastPurchase = start.Add(time.Duration(i) * 40 * time.Minute)
		record, err := avro.Marshal(avro.MustParse(schema), map[string]any{"card": "c42", "ts": s.lastPurchase, "cents": cents})
		if err != nil {
			return err
		}
		value := append(binary.BigEndian.AppendUint32([]byte{0}, schemaID), record...)
		if err := client.ProduceSync(ctx, &kgo.Record{Topic: "purchases", Key: []byte("c42"), Value: value}).FirstErr(); err != nil {
			return err
		}
	}
	return nil
}

func (s *sandbox) edit(file, old, replacement string) error {
	fmt.Printf("# in %s, %q becomes %q\n", file, old, replacement)
	path := filepath.Join(s.folder, file)
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, bytes.Replace(text, []byte(old), []byte(replacement), 1), 0o600)
}
