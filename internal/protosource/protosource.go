// Package protosource turns the .proto text that a schema registry keeps into descriptors.
package protosource

import (
	"fmt"
	"strings"
	"text/scanner"

	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/options"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/sawtile/sawtile/internal/decoding"
)

// Files holds the files that later ones may import.
type Files struct{ known protoregistry.Files }

// NewFiles returns the well-known types that are decoded as single values.
func NewFiles() *Files {
	f := &Files{}
	for _, file := range []protoreflect.FileDescriptor{
		timestamppb.File_google_protobuf_timestamp_proto,
		durationpb.File_google_protobuf_duration_proto,
		wrapperspb.File_google_protobuf_wrappers_proto,
	} {
		_ = f.known.RegisterFile(file) // these three do not conflict
	}
	return f
}

// Add parses a file, unless there is one of that name. An import that is missing only leaves its
// types unknown: serializers do not register the files that they bundle, such as confluent/meta.proto.
func (f *Files) Add(name, source string) (protoreflect.FileDescriptor, error) {
	if file, err := f.known.FindFileByPath(name); err == nil {
		return file, nil
	}
	file, err := f.parse(name, source)
	if err == nil {
		err = f.known.RegisterFile(file)
	}
	if err != nil {
		return nil, fmt.Errorf("invalid Protobuf schema: %w", err)
	}
	return file, nil
}

func (f *Files) parse(name, source string) (protoreflect.FileDescriptor, error) {
	if len(source) > decoding.MaxBytes {
		return nil, fmt.Errorf("it is longer than the limit of %d bytes", decoding.MaxBytes)
	}
	if nestsTooDeep(source) {
		return nil, decoding.ErrTooDeep
	}
	faults := reporter.NewHandler(nil)
	tree, err := parser.Parse(name, strings.NewReader(source), faults)
	if err != nil {
		return nil, err
	}
	// The parser's validation refuses a map spelled as a message with the option map_entry, which is
	// how serializers register one. Making the descriptor validates the file all the same.
	parsed, err := parser.ResultFromAST(tree, false, faults)
	if err != nil {
		return nil, err
	}
	putImpliedLast(parsed, parsed.FileDescriptorProto().MessageType)
	// An edition says which fields track presence in its options.
	if _, err := options.InterpretUnlinkedOptions(parsed); err != nil {
		return nil, err
	}
	return protodesc.FileOptions{AllowUnresolvable: true}.New(parsed.FileDescriptorProto(), &f.known)
}

// putImpliedLast moves the messages that maps and groups imply behind those that the text
// declares, which are the only ones that Confluent's message indexes count.
func putImpliedLast(parsed parser.Result, messages []*descriptorpb.DescriptorProto) {
	var declared, implied []*descriptorpb.DescriptorProto
	for _, m := range messages {
		putImpliedLast(parsed, m.NestedType)
		if _, ok := parsed.MessageNode(m).(*ast.MessageNode); ok {
			declared = append(declared, m)
		} else {
			implied = append(implied, m)
		}
	}
	copy(messages, append(declared, implied...))
}

// nestsTooDeep guards the parser, which takes gigabytes over a megabyte of opening braces.
func nestsTooDeep(source string) bool {
	var s scanner.Scanner
	s.Init(strings.NewReader(source))
	s.Mode = scanner.ScanChars | scanner.ScanStrings | scanner.ScanComments | scanner.SkipComments
	s.Error = func(*scanner.Scanner, string) {} // it knows Go's literals, and the parser will judge these
	depth := 0
	for token := s.Scan(); token != scanner.EOF && depth <= decoding.MaxDepth; token = s.Scan() {
		switch token {
		case '{', '[', '<':
			depth++
		case '}', ']', '>':
			depth--
		}
	}
	return depth > decoding.MaxDepth
}
