-- Applies one mutation to the hash KEYS[1]. Returns 1, or 2 if a guard failed.
-- ARGV: the TTL in milliseconds (0 to leave it, -1 for ever), the numbers of
-- guards and of puts, each guard's and put's name and value, the names to delete.
local key, ttl = KEYS[1], tonumber(ARGV[1])
local puts = 4 + 2 * ARGV[2]
local deletes = puts + 2 * ARGV[3]
local last = #ARGV

local left = redis.call('PTTL', key)
local missing, immortal = left == -2, left == -1
for i = 4, puts - 1, 2 do
  if (not missing and redis.call('HGET', key, ARGV[i]) or '') ~= ARGV[i + 1] then
    return 2
  end
end

local persist = ttl == -1 and left >= 0
local extend = ttl > 0 and not immortal and ttl > left

-- A script is not rolled back, so nothing may fail after the first write. Lack of
-- memory and a wrong type can fail only that one; permissions are checked here.
local allowed = redis.acl_check_cmd
if allowed and (deletes <= last and not allowed('HDEL', key, '')
    or persist and not allowed('PERSIST', key)
    or extend and not allowed('PEXPIRE', key, '1')) then
  return redis.error_reply('NOPERM sawtile needs the commands HDEL, PERSIST and PEXPIRE')
end

-- Puts go first, or a hash emptied on the way would lose its expiry.
-- unpack takes fewer than 8000 values.
for i = puts, deletes - 1, 2000 do
  redis.call('HSET', key, unpack(ARGV, i, math.min(i + 1999, deletes - 1)))
end
for i = deletes, last, 2000 do
  redis.call('HDEL', key, unpack(ARGV, i, math.min(i + 1999, last)))
end
if persist then
  redis.call('PERSIST', key)
elseif extend then
  redis.call('PEXPIRE', key, ARGV[1])
end
return 1
