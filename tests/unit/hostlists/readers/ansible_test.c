#include "tests/unit/hostlists/site.h"

static void hosts_and_groups(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"; note\nh\n[a] # two\nn[01:05:4]\nb-[x:y]:2222\n",
         "h n01 n05 b-x(port=2222) b-y(port=2222) @a=b-x,b-y,n[01,05] @ungrouped=h"},
        {"[p:children]\nc\n[c]\nn1\n[empty]\n", "n1 @p=n1 @c=n1 @empty="},
        {"[a]\n[fd00::5]:22\nfd00::6\n[a:b].site\n",
         "fd00::5(port=22) fd00::6 a.site b.site @a=a.site,b.site,fd00::5,fd00::6"},
        {"[gpu]\ng1\n[b]\nn1\n", "g1 n1 @GPU=g1 @b=n1"},
        {"---\na:\n  hosts:\n    n1:\n", "n1 @a=n1"},

        {"[a]\nn[3:1]\n", "error: f:2: n[3-1/1]: the range 3-1/1 runs backwards"},
        {"[a]\nn[01:100]\n", "error: differ in padding"},
        {"[a]\nn[1-3]\n", "error: write a range like [01:16]"},
        {"[a]\nn1 n2\n", "error: f:2: word 2 is not NAME=VALUE"},
        {"[a]\nn1,n2\n", "error: f:2: 'n1,n2' is not a host's name"},
        {"[a]\nx=1\n", "error: f:2: a variable stands alone"},
        {"[a:child]\n", "error: f:1: a section is"},
        {"[a:children]\nb\n", "error: f:2: the group 'b' is not defined"},
        {"[a:vars]\nx=1\n", "error: f:1: the group 'a' is not defined"},
        {"[a:children]\nb\n[b:children]\na\n", "error: groups form a cycle: a -> b -> a"},
    };
    assert_samples("ansible:f", samples, COUNT_OF(samples));
    put_file("script", "#!/bin/sh\necho n1\n");
    assert_site("ansible:script", "error: is a script, which is not run");
}

static void variables(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"[a]\nn1 ansible_host=10.0.0.1 ansible_port=2201 ansible_user='ops' gpus=1\n",
         "n1(addr=10.0.0.1 port=2201 user=ops gpus=1) @GPU=n1 @a=n1"},
        {"[a]\nn1 ansible_password=x ansible_become_pass=y db_login=z port=80\n", "n1 @a=n1"},
        {"[a]\nn1 ansible_password=a[b ansible_host=10.0.0.1\n", "n1(addr=10.0.0.1) @a=n1"},
        {"[a]\nn1 x=it\\'s ansible_user=D\\\\ann y=it\\'s\n", "n1(user=D\\ann) @a=n1"},
        {"[a]\nn1\n[a:vars]\nansible_host = \"{{ inventory_hostname }}-ib\"\ncores=4 # each\n",
         "n1(addr=n1-ib cores=4) @a=n1"},
        {"[c:vars]\ncores=3\n[p:vars]\ncores=2\n[all:vars]\ncores=1\n"
         "[p:children]\nc\n[c]\nn3\nn4 cores=4\n[p]\nn2\n[q]\nn1\n",
         "n3(cores=3) n4(cores=4) n2(cores=2) n1(cores=1) @c=n[3-4] @p=n[2-4] @q=n1"},
        {"[b]\nn1\n[a]\nn1\n[b:vars]\ncores=2\n[a:vars]\ncores=1\n", "n1(cores=2) @b=n1 @a=n1"},
        {"[b]\nn1\n[a]\nn1\n[b:vars]\ncores=2\n[a:vars]\ncores=1\nansible_group_priority=2\n",
         "n1(cores=1) @b=n1 @a=n1"},
        {"[a]\nn1 ansible_user=new\n[a:vars]\nansible_ssh_user=old\n", "n1(user=old) @a=n1"},
        {"[a]\nh\n[a:vars]\nrole=head # the only one\n", "h(role=head) @all= @a=h"},
        {"[a]\nn1 x=1\xc2\xa0"
         "ansible_port=2\n",
         "n1(port=2) @a=n1"},

        {"[a]\nn1 Ansible_Host=n2\n", "error: f:2: Ansible ignores Ansible_Host"},
        {"[a]\nn1 ansible_host={{ip}}\n", "error: f:2: ansible_host is a template"},
        {"[a]\nn1 ansible_host=-oX\n", "error: f:2: attribute addr"},
        {"[a]\n[a:vars]\nn1\n", "error: f:3: expected NAME=VALUE"},
    };
    assert_samples("ansible:f", samples, COUNT_OF(samples));
}

static void yaml(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"all:\n  hosts:\n    h:\n  children:\n    a:\n      hosts:\n        n[1:2]: {cores: 4}\n"
         "      vars: {ansible_user: ops, packages: [x], cores: 2}\n",
         "h n1(user=ops cores=4) n2(user=ops cores=4) @a=n[1-2] @ungrouped=h"},
        {"p:\n  children: {no: }\nno:\n  hosts: n1\n", "n1 @p=n1 @no=n1"},
        {"{\"a\": {\"hosts\": {\"n1\": null}}}\n", "n1 @a=n1"},
        {"a:\n  hosts:\n    n1:\n      ansible_password: !vault |\n        $ANSIBLE_VAULT\n"
         "        6162\n",
         "n1 @a=n1"},

        {"a:\n  hosts: [n1]\n", "error: f.yml:2: hosts must be a map"},
        {"a:\n  host:\n    n1:\n", "error: f.yml:2: a group holds only hosts, children and vars"},
        {"a:\n  hosts:\n    n1 n2:\n", "error: f.yml:3: 'n1 n2' is not a host's name"},
        {"plugin: aws_ec2\n", "error: f.yml:1: a group must be a map"},
    };
    assert_samples("ansible:f.yml", samples, COUNT_OF(samples));
}

static void folders(void **state)
{
    (void)state;
    put_tree("i/hosts", "[a]\nn1\nn2 cores=3\nn3 cores=3\n[a:vars]\ncores=1\n");
    put_tree("i/hosts.bak", "[a]\nretired\n");
    put_tree("i/east/more.yml", "b: {hosts: {e1: }}\n");
    put_tree("i/group_vars/a/deep/main.yml", "cores: 2\n");
    put_tree("i/group_vars/a/vault", "$ANSIBLE_VAULT;1.1;AES256\n6162\n");
    put_tree("i/host_vars/n3.yml", "cores: 4\n");
    put_tree("i/host_vars/gone.yml", "cores: 5\n");
    assert_site("ansible:i/hosts", "n1(cores=2) n2(cores=3) n3(cores=4) @a=n[1-3]");
    assert_site("ansible:i", "e1 n1(cores=2) n2(cores=3) n3(cores=4) @b=e1 @a=n[1-3]");
    assert_int_equal(symlink(".", "i/loop"), 0);
    assert_site("ansible:i", "error: folders form a cycle");
}

int main(void)
{
    const struct CMUnitTest tests[] = {site_test(hosts_and_groups), site_test(variables),
                                       site_test(yaml), site_test(folders)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
