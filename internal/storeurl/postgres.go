package storeurl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sawtile/sawtile/kvstore/pgstore"
)

// defaultTable is used unless the URL has ?table=NAME.
const defaultTable = "sawtile"

func openPostgres(ctx context.Context, url string, readOnly bool) (listingStore, io.Closer, error) {
	parsed, err := parseServerURL(url)
	if err != nil {
		return nil, nil, err
	}
	// Only the scheme is normalised: pgx wants it in lower case.
	config, err := pgxpool.ParseConfig(parsed.Scheme + url[len(parsed.Scheme):])
	if err != nil {
		return nil, nil, errMalformed
	}
	connection := config.ConnConfig
	table := cmp.Or(connection.RuntimeParams["table"], defaultTable)
	delete(connection.RuntimeParams, "table")
	connection.ConnectTimeout = cmp.Or(connection.ConnectTimeout, answerTimeout)

	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, nil, errMalformed
	}
	openTable := pgstore.Open
	if readOnly {
		openTable = pgstore.OpenExisting
	}
	var store *pgstore.Store
	if err = pool.Ping(ctx); err == nil {
		store, err = openTable(ctx, pool, table)
	} else if isUnknownOption(err) {
		err = errMalformed
	}
	if err != nil {
		// Closing can wait long for a server that has stopped answering.
		go pool.Close()
		server := fmt.Sprintf("PostgreSQL at %s:%d", connection.Host, connection.Port)
		return nil, nil, connectError(ctx, server, connection.Password, err)
	}
	return store, poolCloser{pool}, nil
}

// isUnknownOption spots the refusal that would quote the rest of a password cut
// short by an ampersand.
func isUnknownOption(err error) bool {
	const undefinedObject, invalidName = "42704", "42602"
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (refusal.Code == undefinedObject || refusal.Code == invalidName)
}

type poolCloser struct{ pool *pgxpool.Pool }

func (c poolCloser) Close() error {
	c.pool.Close()
	return nil
}
