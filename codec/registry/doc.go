// Package registry reads schemas from a registry that has Confluent's API.
//
// [New] takes the address and credentials. [Client.ByID] returns the schema that a message names,
// with all that it refers to, and caches it. [Client.Latest] returns a subject's newest.
//
// [ErrUnavailable] means that the registry gave no verdict: ask again later. Any other error is a
// verdict on the schema, such as [ErrNotFound]. No error holds a credential.
package registry
